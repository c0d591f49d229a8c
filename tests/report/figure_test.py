"""The figures, measured back from their SVG against their own axis labels."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import gaussian_kde
from support.report_runs import RUNS, write_report

FORMS = {
    "cross-perplexity.svg": "cross_perplexity",
    "cross-perplexity-no-prompt.svg": "cross_perplexity_no_prompt",
}


def draw(run, folder, figure="cross-perplexity.svg"):
    write_report(run, folder)
    return ElementTree.parse(folder / "figures" / figure).getroot()


def groups(element, kind):
    return element.findall(f".//{{*}}g[@class='{kind}']")


def texts(element):
    return [text.text for text in element.findall("{*}text")]


def name_of(column):
    return column.find("{*}title").text


def colour_of(column):
    return column.find("{*}g/{*}polygon").get("fill")


def labelled_ticks(axis):
    """Each label's log10, and the y of the tick mark before it."""
    for mark, label in zip(axis, axis[1:], strict=False):
        if label.tag.endswith("text"):
            power = label.find("{*}tspan")
            mantissa = label.text if power is None else re.sub("×?10$", "", label.text) or 1
            exponent = 0 if power is None else int(power.text)
            yield np.log10(float(mantissa)) + exponent, float(mark.get("y1"))


def check_violin(violin, values, pixel, frame):
    *_, bar, median = violin
    low, q1, q2, q3, high = pixel(np.log10(np.quantile(values, [0, 0.25, 0.5, 0.75, 1])))
    assert float(frame.get("y")) < high <= low < float(frame.get("y")) + float(frame.get("height"))
    assert (bar.get("fill"), median.get("stroke")) == ("#000000", "#ffffff")
    assert float(median.get("y1")) == pytest.approx(q2, abs=0.03)
    top, height = float(bar.get("y")), float(bar.get("height"))
    assert (top, top + height) == pytest.approx((min(q3, q2 - 2), max(q1, q2 + 2)), abs=0.03)

    polygon = violin.find("{*}polygon")
    assert (polygon is None) == (low - high < 2)
    if polygon is not None:
        points = np.array([p.split(",") for p in polygon.get("points").split()], dtype=float)
        right, left = points[: len(points) // 2], points[len(points) // 2 :][::-1]
        np.testing.assert_allclose(right[:, 1], np.linspace(low, high, len(right)), atol=0.03)
        logs = np.log10(values)
        density = gaussian_kde(logs)(np.linspace(logs.min(), logs.max(), len(right)))
        width = right[:, 0] - left[:, 0]
        np.testing.assert_allclose(width, width.max() * density / density.max(), atol=0.03)


@pytest.mark.parametrize("figure", FORMS)
@pytest.mark.parametrize("case", [case for case in RUNS if case != "hostile"])
def test_violins_show_the_values(tmp_path, case, figure):
    run = RUNS[case]()
    values = {
        variant["name"]: [c[FORMS[figure]] for c in variant["completions"] if c[FORMS[figure]]]
        for variant in run["variants"]
    }
    svg = draw(run, tmp_path, figure)
    assert {"Generator model", "Cross perplexity"} <= set(texts(svg))
    assert {name_of(column) for column in groups(svg, "variant")} == set(values)
    assert float(svg.get("width")) < 1200

    for panel in groups(svg, "panel"):
        # A panel without labels shares those of the first in its row.
        if ticks := list(labelled_ticks(groups(panel, "axis")[0])):
            pixel = np.polynomial.Polynomial.fit(*zip(*ticks, strict=True), deg=1)
        for line in panel.findall("{*}g/{*}line[@stroke-dasharray]"):
            decade = (pixel - float(line.get("y1"))).roots()[0]
            assert float(line.get("y1")) == pytest.approx(pixel(round(decade)), abs=0.03)
        columns = groups(panel, "variant")
        assert name_of(columns[0]) == "original"
        for column in columns:
            defined = values[name_of(column)]
            assert str(len(defined)) in texts(column)
            if defined:
                check_violin(groups(column, "violin")[0], defined, pixel, panel.find("{*}rect"))
            else:
                assert "no value" in texts(column) and not groups(column, "violin")


def test_a_violin_has_its_summary_beneath_it(tmp_path):
    svg = draw(RUNS["oracle"](), tmp_path, "cross-perplexity-no-prompt.svg")
    row = groups(svg, "panel")[1]
    column = next(c for c in groups(row, "variant") if name_of(c) == "m-smoe-50")
    headings = {text.get("y"): text.text for text in svg.findall("{*}text")}
    assert {headings.get(text.get("y")): text.text for text in column.findall("{*}text")} == {
        None: "M-SMoE",
        "n": "2",
        "Size": "10.6 MB*",
        "KL": "2.397",
        "Mean length": "4.9",
        "Stop rate": "94%",
        "Empty rate": "94%",
        "Loop rate": "6%",
    }
    assert any("compact layout" in text for text in texts(svg))


def test_no_row_for_what_was_not_measured(tmp_path):
    assert "KL" not in texts(draw(RUNS["no-kl"](), tmp_path))


@pytest.mark.parametrize(
    ("case", "titles"),
    [
        ("many-ratios", [f"{share}% of experts removed" for share in (12.5, 29, 50, 75)]),
        ("many-methods", ["50% of experts removed", "50% of experts removed (continued)"]),
        ("long-names", ["50% of experts removed", "Other models"]),
    ],
)
def test_panels(tmp_path, case, titles):
    assert [texts(panel)[0] for panel in groups(draw(RUNS[case](), tmp_path), "panel")] == titles


@pytest.mark.parametrize("case", ["oracle", "many-ratios", "many-methods"])
def test_one_colour_per_method(tmp_path, case):
    run = RUNS[case]()
    methods = {variant["name"]: variant["method"] for variant in run["variants"]}
    pairs = {(methods[name_of(c)], colour_of(c)) for c in groups(draw(run, tmp_path), "variant")}
    assert len(pairs) == len({method for method, _ in pairs}) == len({c for _, c in pairs})


def test_the_papers_names_and_colours(tmp_path):
    columns = groups(draw(RUNS["many-ratios"](), tmp_path), "variant")
    assert [(texts(column)[0], colour_of(column)) for column in columns[:4]] == [
        ("Original", "#b4b4b4"),
        ("REAP", "#2b4590"),
        ("M-SMoE", "#44aa99"),
        ("HC-SMoE", "#999933"),
    ]
