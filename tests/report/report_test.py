"""results.json, the CSV files, the page and the terminal's summary, read by Python's parsers."""

import csv
import functools
import json
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from support.report_runs import (
    CODE,
    HOSTILE_NAMES,
    HOSTILE_TEXTS,
    answers,
    at_half,
    completion,
    looping,
    results,
    silent,
    variant,
    write_report,
)
from support.simulated_runs import RUNS

# The others differ from these only in what the figures make of them.
AWKWARD_CASES = [
    *("oracle", "everything", "one-sample", "equal-values", "nulls", "all-undefined"),
    *("eight-decades", "all-doubles", "long-names", "many-methods", "no-kl", "no-prompts"),
    *("choices-only", "depth-only", "original-alone", "hostile"),
]


class Page(HTMLParser):
    """Builds an ElementTree, and so fails on tags that do not match."""

    def __init__(self, folder):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.html)
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        if tag != "meta":
            self.builder.start(tag, dict(attrs))

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)

    def section(self, name):
        return self.root.find(f".//section[@id='{name}']")


def text_of(element):
    return "|".join(part.strip() for part in element.itertext() if part.strip())


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def spelled_out(text, kept=""):
    def spell(match):
        return match[0] if match[0] in kept else f"\\u{ord(match[0]):04x}"

    return re.sub("[\0-\x1f\x7f-\x9f\u202e\uffff]", spell, text)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    @functools.cache
    def report(case):
        """The run, its report's folder, and the terminal's summary."""
        run, folder = RUNS[case](), tmp_path_factory.mktemp(case)
        return run, folder, write_report(run, folder)

    return report


@pytest.mark.parametrize("case", ["everything", "nulls", "hostile"])
def test_every_field_survives_reading_and_writing(reported, case):
    run, folder, _ = reported(case)
    written = json.loads((folder / "results.json").read_text())
    del written["verdict"], written["contenders"]
    # These runs list no metrics, like those of release 1, which have the loop rate.
    assert [metric["name"] for metric in written.pop("answer_metrics")] == ["loop_rate"]
    for record in written["variants"]:
        del record["degenerate"], record["faults"], record["metrics"]
    assert written == run


def test_results_csv_has_the_figures_of_results_json(reported):
    run, folder, _ = reported("everything")
    written = json.loads((folder / "results.json").read_text())
    records = written["variants"] + [c for c in written["contenders"] if len(c["variants"]) > 1]
    identity = ["name", "kind", "method", "ratio", "seed", "bytes", "stock_bytes", "degenerate"]

    def cell(value):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)

    expected = [
        [*(record.get(key) for key in identity), source, metric, *estimate.values()]
        for record in records
        for source, metrics in record["metrics"].items()
        for metric, estimate in metrics.items()
    ]
    rows = read_csv(folder / "results.csv")
    assert list(rows[0]) == [*identity, "source", "samples", "metric", "value", "low", "high"]
    samples = {(row["source"], row["metric"]): row.pop("samples") for row in rows}
    assert [samples["code", key] for key in ("loop_rate", "kl", "accuracy")] == ["20", "24", "50"]
    assert sorted(list(row.values()) for row in rows) == sorted([*map(cell, e)] for e in expected)


def test_a_variant_without_metrics_has_one_row(reported):
    _, folder, _ = reported("depth-only")
    rows = read_csv(folder / "results.csv")
    assert [(row["name"], row["metric"]) for row in rows] == [("original", ""), ("dense", "")]
    assert {row["variant"] for row in read_csv(folder / "depth.csv")} == {"original", "dense"}


@pytest.mark.parametrize("case", AWKWARD_CASES)
def test_every_run_gives_a_sound_page_and_a_summary_within_100_columns(reported, case):
    run, folder, summary = reported(case)
    for line in summary.splitlines():
        assert sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line) <= 100
    page = Page(folder)
    rows = page.section("verdict").findall(".//tbody/tr/th")
    contenders = {spelled_out(each["contender"]).strip() for each in run["variants"]}
    assert {text_of(row).split("|")[0] for row in rows} == contenders
    own_words = re.sub("(?s)<pre>.*?</pre>", "", page.html) + summary
    assert not re.search(r"\b(nan|inf)\b", own_words)
    assert all(path.read_text() in page.html for path in folder.glob("figures/*.svg"))


def test_the_page_has_its_parts_in_order_and_loads_nothing(reported):
    run, folder, _ = reported("everything")
    page = Page(folder)
    parts = [section.get("id") for section in page.root.iter("section")]
    assert parts == ["overview", "verdict", "figures", "depth", "metrics", "completions", "run"]
    assert [link.get("href") for link in page.root.iter("a")] == [f"#{part}" for part in parts]
    assert page.html.index("also occur in the calibration data") < page.html.index("<section")
    assert text_of(page.section("overview")).startswith(
        "Overview|KL on wiki|Method|0%|25%|50%|Other"
    )
    assert page.section("overview").find("h3").text == "Quality against size"
    assert len(page.section("figures").findall("h3")) == 8
    assert len(page.root.findall(".//figure")) == len([*folder.glob("figures/*.csv")])
    assert page.section("run").find(".//pre").text == "\n" + run["config"]
    assert "statistics.safetensors|3m05s|yes" in text_of(page.section("run"))
    assert not re.search(r'<script|<link|src=|href="[^#]|url\(|@import', page.html)
    assert "failed their check" not in page.html


def test_the_page_and_the_terminal_flag_the_same_variants(reported):
    _, folder, summary = reported("oracle")
    fault = (
        "hc-smoe-50 is degenerate: it loops on 84% of the prompts (the original: 9%) and stops on "
        "6% of the prompts (the original: 69%)."
    )
    assert fault in " ".join(summary.split())
    assert re.search(r"hc-smoe-50 \(!\) +10.6 MB\* +9.31 +51.0 +62.1 +6% +0% +84%\n", summary)
    rows = [text_of(row) for row in Page(folder).section("verdict").iter("tr")]
    assert rows[rows.index(fault) - 1].startswith("hc-smoe-50|degenerate|50%|10.6 MB*|2.16|")


def test_completions_are_listed_worst_first(tmp_path):
    fine, odd = completion(2.0), completion(900.0)
    by_prompt = [
        (fine, fine),
        (fine, odd),
        (looping(), fine),
        (silent(3.0), looping()),
        (odd, silent()),
    ]
    by_prompt += [(fine, fine)] * 70
    reap, ean = ({"chat": answers(each)} for each in zip(*by_prompt, strict=True))
    variants = [variant("reap", 0.5, prompts=reap), variant("ean", 0.5, prompts=ean)]
    write_report(results([variant("original", None, [2.0] * 75), *variants]), tmp_path)
    section = Page(tmp_path).section("completions")
    numbers = [int(number.text[1:]) for number in section.findall(".//summary/b")]
    assert numbers == [4, 5, 3, 2, 1, *range(6, 76)]
    assert len(section.findall("details")) == 22  # twenty prompts, and two folds of the others
    cards = section.find("details").findall(".//article")
    assert [text_of(card.find("header")) for card in cards] == [
        "original|20 tokens, cross perplexity 2.00",
        "reap-50|empty|1 token, cross perplexity 3.00",
        "ean-50|loops|64 tokens, cut off, cross perplexity 1.10",
    ]
    assert cards[0].find("pre").text == "\n" + CODE  # a browser drops that line feed


def test_hostile_text_stays_text_in_the_page_and_the_terminal(reported):
    run, folder, summary = reported("hostile")
    assert all(spelled_out(each["name"]) in summary for each in run["variants"])
    assert spelled_out(summary, kept="\n") == summary

    page, tame = Page(folder), Page(reported("everything")[1])

    def markup(root):
        return {(e.tag, attribute) for e in root.iter() for attribute in ["", *e.attrib]}

    assert markup(page.root) - markup(tame.root) == {("blockquote", ""), ("code", "")}
    texts = {"\n" + spelled_out(text, kept="\n\t") for text in HOSTILE_TEXTS}
    assert texts <= {pre.text for pre in page.root.findall(".//article/pre")}
    assert ", ".join(map(spelled_out, HOSTILE_NAMES)) in text_of(page.root)
    for figure in folder.glob("figures/*.svg"):
        assert ElementTree.parse(figure).find(".//{*}script") is None


def test_hostile_text_stays_text_in_every_csv(reported):
    run, folder, _ = reported("hostile")
    assert len([*folder.glob("*.csv")]) == 4
    for path in folder.rglob("*.csv"):
        for cell in (cell for row in read_csv(path) for cell in row.values()):
            assert not re.match(r"\s*[-=+@]", cell) or re.fullmatch(r"-[\d.]+(e[-+]\d+)?", cell)
    rows = read_csv(folder / "completions.csv")
    names = {spelled_out(each["name"]) for each in run["variants"]}
    assert {row["name"].removeprefix("'") for row in rows} == names
    texts = [row["text"].removeprefix("'") for row in rows[: len(HOSTILE_TEXTS)]]
    assert texts == list(map(spelled_out, HOSTILE_TEXTS))


def test_a_later_report_removes_only_what_an_earlier_one_wrote(tmp_path):
    write_report(RUNS["one-sample"](), tmp_path)
    mine = {"figures/mine.svg", "figures/diversity-mine.csv", "notes.txt"}
    for name in mine:
        (tmp_path / name).write_text("mine")
    with (tmp_path / "figures" / ".written").open("a") as ledger:
        ledger.write(f"../notes.txt\n{tmp_path}/notes.txt\n")
    assert {"depth.csv", "completions.csv", "figures/cross-perplexity.csv"} <= files_in(tmp_path)
    write_report(at_half([], [], text={}), tmp_path)
    tables = {"results.json", "results.csv", "differences.csv", "report.html"}
    assert files_in(tmp_path) == tables | mine
