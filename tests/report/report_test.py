"""results.json, results.csv, the page and the terminal's table, read back by Python's parsers."""

import csv
import json
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from support.report_runs import HOSTILE_NAMES, RUNS, at_half, write_report


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text, self.in_row = [], set(), [], "", False
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        if tag == "tr":
            self.rows.append([])
            self.in_row = True
        elif tag in ("th", "td"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_row &= tag != "tr"

    def handle_data(self, data):
        self.text += data
        if self.in_row:
            self.rows[-1][-1] += data


def read_csv(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def spelled_out(name):
    return re.sub("[\0-\x1f\x7f-\x9f\u202e\uffff]", lambda m: f"\\u{ord(m[0]):04x}", name)


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


def test_the_summary_agrees_with_numpy_in_json_and_csv(tmp_path):
    run = RUNS["oracle"]()
    write_report(run, tmp_path)
    written = json.loads((tmp_path / "results.json").read_text())["variants"]
    for given, record, row in zip(run["variants"], written, read_csv(tmp_path), strict=True):
        assert {key: record[key] for key in given} == given

        def defined(key, given=given):
            return [c[key] for c in given["completions"] if c[key] is not None]

        expected = {
            "perplexity": np.exp(given["nll"]),
            "prompts": 32,
            "median_cross_perplexity": np.median(defined("cross_perplexity")),
            "median_cross_perplexity_no_prompt": np.median(defined("cross_perplexity_no_prompt")),
            "mean_length": np.mean(defined("tokens")),
            "stop_rate": np.mean(defined("stopped")),
            "empty_rate": np.mean(defined("empty")),
            "loop_rate": np.mean(defined("loops")),
        }
        assert {key: record[key] for key in expected} == pytest.approx(expected, rel=1e-14)
        assert list(record) == [*row, "completions"]
        for key, cell in row.items():
            assert record[key] == (type(record[key])(cell) if cell else None)


def test_the_page_and_the_terminal_show_one_table(tmp_path):
    table = write_report(RUNS["oracle"](), tmp_path)
    *rows, footnote = table.replace("\n  ", "  ").splitlines()[2:]
    page = Page(tmp_path)
    assert [re.split(" {2,}", row) for row in rows] == page.rows[1:]
    assert "hc-smoe-50|10.6 MB*|2.155|9.31|51.0|62.1|6%|0%|84%" in map("|".join, page.rows)
    assert "compact layout" in footnote and footnote in page.text


@pytest.mark.parametrize("case", RUNS)
def test_the_terminal_table_is_aligned_within_100_columns(tmp_path, case):
    run = RUNS[case]()
    lines = write_report(run, tmp_path).splitlines()
    widths = [columns(line) for line in lines if line.endswith(("%", "rate"))]
    assert len(widths) == len(run["variants"]) + 1
    assert min(widths) == max(widths) <= 100


def test_the_page_holds_the_figures_and_loads_nothing(tmp_path):
    write_report(RUNS["oracle"](), tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    figures = [path.read_text(encoding="utf-8") for path in (tmp_path / "figures").iterdir()]
    assert len(set(figures)) == 2 and all(figure in html for figure in figures)
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", html)
    assert "failed their check" not in html


def test_hostile_names_stay_text(tmp_path):
    run = RUNS["hostile"]()
    table = write_report(run, tmp_path / "hostile")
    write_report(RUNS["eight-decades"](), tmp_path / "tame")
    names = [spelled_out(variant["name"]) for variant in run["variants"]]
    assert all(name in table for name in names)

    page, tame = Page(tmp_path / "hostile"), Page(tmp_path / "tame")
    assert set(page.tags) - set(tame.tags) == {"code"}  # the notice's
    assert page.attributes <= tame.attributes
    assert [row[0] for row in page.rows[1:]] == names
    assert "failed their check" in page.text
    assert ", ".join(map(spelled_out, HOSTILE_NAMES)) in page.text

    for figure in ("cross-perplexity.svg", "cross-perplexity-no-prompt.svg"):
        svg = ElementTree.parse(tmp_path / "hostile" / "figures" / figure)
        assert {title.text for title in svg.findall(".//{*}title")} == set(names)

    rows = read_csv(tmp_path / "hostile")
    assert [row["name"].removeprefix("'") for row in rows] == names
    assert not any(re.match(r"\s*[-=+@]", cell) for row in rows for cell in row.values())


def test_a_run_without_prompts_removes_only_the_reports_figures(tmp_path):
    write_report(RUNS["one-value"](), tmp_path)
    (tmp_path / "figures" / "mine.svg").write_text("<svg/>")
    table = write_report(at_half([], []), tmp_path)
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"results.json", "results.csv", "report.html", "figures/mine.svg"}
    assert "svg" not in Page(tmp_path).tags
    assert table.splitlines() == [
        "Variant      Size     KL",
        "original  17.6 MB      0",
        "reap-50   10.6 MB  0.500",
    ]
    assert [row["stop_rate"] for row in read_csv(tmp_path)] == ["", ""]
