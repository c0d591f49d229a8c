"""The violins, measured back from their SVG and compared with NumPy and SciPy."""

import numpy as np
import pytest
from scipy.stats import gaussian_kde
from support.figure_reading import (
    PIXELS,
    draw,
    drawing,
    groups,
    name_of,
    points,
    scale,
    texts,
    words,
)
from support.report_runs import answers, completion, results, silent, variant

FORMS = {
    "cross-perplexity": "cross_perplexity",
    "cross-perplexity-no-prompt": "cross_perplexity_no_prompt",
}
CASES = [
    "oracle",
    "everything",
    "one-value",
    "equal-values",
    "all-ones",
    "one-undefined",
    "nulls",
    "eight-decades",
    "all-doubles",
    "within-a-decade",
    "narrow-and-high",
    "long-names",
    "many-ratios",
    "many-methods",
    "original-alone",
]


def colour_of(column):
    return column.find("{*}g/{*}polygon").get("fill")


def check_violin(violin, values, pixel, frame):
    *_, bar, median = violin
    low, q1, q2, q3, high = pixel(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]))
    assert float(frame.get("y")) < high <= low < float(frame.get("y")) + float(frame.get("height"))
    assert (bar.get("fill"), median.get("stroke")) == ("#000000", "#ffffff")
    assert float(median.get("y1")) == pytest.approx(q2, abs=PIXELS)
    top, height = float(bar.get("y")), float(bar.get("height"))
    assert (top, top + height) == pytest.approx((min(q3, q2 - 2), max(q1, q2 + 2)), abs=PIXELS)

    polygon = violin.find("{*}polygon")
    assert (polygon is None) == (low - high < 2)
    if polygon is not None:
        right, left = np.split(points(polygon), 2)
        np.testing.assert_allclose(right[:, 1], np.linspace(low, high, len(right)), atol=PIXELS)
        logs = np.log10(values)
        density = gaussian_kde(logs)(np.linspace(logs.min(), logs.max(), len(right)))
        width = right[:, 0] - left[::-1, 0]
        np.testing.assert_allclose(width, width.max() * density / density.max(), atol=PIXELS)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES)
def test_violins_show_the_values_of_all_seeds(case, form):
    drawn = drawing(case)
    figure = f"{form}-chat" if case == "everything" else form
    values = {
        name: [c[FORMS[form]] for v in variants for c in v["prompts"]["chat"]["completions"]]
        for name, variants in drawn.contenders().items()
    }
    empty = {
        name: [c["empty"] for v in variants for c in v["prompts"]["chat"]["completions"]]
        for name, variants in drawn.contenders().items()
    }
    assert [
        (row["contender"], float(row["cross_perplexity"] or 0)) for row in drawn.rows(figure)
    ] == [(name, value or 0) for name in values for value in values[name]]
    svg = drawn.svg(figure)
    assert {"Generator model", "Cross perplexity"} <= set(texts(svg))
    assert {name_of(column) for column in groups(svg, "variant")} == set(values)
    assert ("pools" in words(svg, "notes")) == (case == "everything")

    pixel = None
    for panel in groups(svg, "panel"):
        pixel = scale(groups(panel, "axis")[0], logarithmic=True) or pixel
        decades = pixel(10.0 ** np.arange(-1, 309))
        for line in panel.findall("{*}g/{*}line[@stroke-dasharray]"):
            assert np.abs(decades - float(line.get("y1"))).min() < PIXELS
        columns = groups(panel, "variant")
        assert name_of(columns[0]) == "original"
        for column in columns:
            own, blank = values[name_of(column)], empty[name_of(column)]
            defined = [value for value, out in zip(own, blank, strict=True) if value and not out]
            assert (f"{sum(blank)} empty" in texts(column)) == any(blank)
            assert str(len(defined)) in texts(column)
            if defined:
                check_violin(groups(column, "violin")[0], defined, pixel, panel.find("{*}rect"))
            else:
                assert "no value" in texts(column) and not groups(column, "violin")


def test_a_violin_has_its_summary_beneath_it():
    svg = drawing("oracle").svg("cross-perplexity-no-prompt")
    column = next(c for c in groups(svg, "variant") if name_of(c) == "m-smoe-50")
    headings = {text.get("y"): text.text for text in svg.findall("{*}text")}
    cells = {headings.get(text.get("y")): text.text for text in column.findall("{*}text")}
    assert texts(column)[:3] == ["M-SMoE", "30 empty", "degenerate"]
    assert (
        cells.items()
        >= {
            "n": "2",
            "Size": "10.6 MB*",
            "KL": "2.40",
            "Mean length": "4.9",
            "Stop rate": "94%",
            "Empty rate": "94%",
            "Loop rate": "6%",
        }.items()
    )
    assert "compact layout" in words(svg, "notes")


def test_empty_answers_do_not_stretch_the_axis_and_the_median_is_the_tables():
    given = answers([completion(3.0)] * 20 + [completion(5.0)] + [silent(1e9)] * 19)
    run = results(
        [variant("original", None, [2.0] * 40), variant("reap", 0.5, prompts={"chat": given})]
    )
    svg = draw(run).svg("cross-perplexity")
    assert {"19 empty", "21", "4.00"} <= set(texts(groups(svg, "variant")[1]))
    assert max(map(float, texts(groups(svg, "axis")[0]))) < 10


def test_only_degenerate_contenders_are_flagged():
    columns = groups(drawing("everything").svg("cross-perplexity-chat"), "variant")
    flagged = {name_of(column) for column in columns if "degenerate" in texts(column)}
    assert flagged == {name_of(c) for c in columns if groups(c, "flag")} == {"m-smoe-50"}


def test_no_row_for_what_was_not_measured():
    assert "KL" not in texts(drawing("no-kl").svg("cross-perplexity"))


@pytest.mark.parametrize(
    ("case", "titles"),
    [
        ("many-ratios", [f"{share}% of experts removed" for share in (12.5, 28.1, 50, 75)]),
        ("many-methods", ["50% of experts removed", "50% of experts removed (continued)"]),
        ("long-names", ["50% of experts removed", "Other models"]),
    ],
)
def test_panels(case, titles):
    svg = drawing(case).svg("cross-perplexity")
    assert [texts(panel)[0] for panel in groups(svg, "panel")] == titles


@pytest.mark.parametrize("case", ["oracle", "many-ratios", "many-methods"])
def test_one_colour_per_method(case):
    methods = {variant["name"]: variant["method"] for variant in drawing(case).run["variants"]}
    columns = groups(drawing(case).svg("cross-perplexity"), "variant")
    pairs = {(methods[name_of(column)], colour_of(column)) for column in columns}
    assert len(pairs) == len({method for method, _ in pairs}) == len({c for _, c in pairs})


def test_the_papers_names_and_colours():
    columns = groups(drawing("many-ratios").svg("cross-perplexity"), "variant")
    assert [(texts(column)[0], colour_of(column)) for column in columns[:4]] == [
        ("Original", "#b4b4b4"),
        ("REAP", "#2b4590"),
        ("M-SMoE", "#44aa99"),
        ("HC-SMoE", "#999933"),
    ]


def test_a_method_that_only_has_options_keeps_its_colour():
    column = groups(drawing("long-names").svg("cross-perplexity"), "variant")[1]
    assert (texts(column)[:2], colour_of(column)) == (["M-SMoE", "distance="], "#44aa99")
