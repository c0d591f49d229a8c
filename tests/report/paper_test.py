"""What a paper takes from a report: tables in LaTeX and Markdown, and figures as PDF."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support.cli import refused, winnow
from support.report_runs import HOSTILE_NAMES, answers, completion, results, variant, write_report
from support.simulated_runs import RUNS, Simulation

AWKWARD = [*HOSTILE_NAMES[:4], r"\input{x} 50% & $_^~#", "[a](b) *c* | `d` -- e"]


def cells(path):
    """Each row of a Markdown file's table, as HTML."""
    html = MarkdownIt().enable("table").render(path.read_text())
    return [re.findall("<t[dh].*?>(.*?)</t[dh]>", row) for row in html.split("<tr>")[1:]]


def tool(*command, cwd=None):
    return subprocess.check_output(command, text=True, cwd=cwd)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """A run of three seeds, and the folder of a report on two of its methods."""
    folder, world = tmp_path_factory.mktemp("paper"), Simulation()
    methods = {"reap": 1, "ean": 3, "m-smoe:distance=x": 2}
    run = world.results(
        [
            world.variant(method, ratio, factor * ratio * (1 + seed / 100), seed)
            for method, factor in methods.items()
            for ratio in (0.25, 0.5)
            for seed in range(3)
        ]
    )
    write_report(run, folder / "run", "results")
    flags = ("--methods", "m-smoe", "reap", "--rename", "m-smoe:distance=x=Ours, k=2")
    winnow("report", folder / "run", *flags, "--out", folder / "out")
    return run, folder / "out"


def test_methods_are_chosen_ordered_and_renamed_with_their_deviation_over_seeds(paper):
    run, out = paper

    def cell(contender):
        seeds = [v["text"]["wiki"]["rows"] for v in run["variants"] if v["contender"] == contender]
        kls = [np.average([r["kl"] for r in s], weights=[r["tokens"] for r in s]) for s in seeds]
        return f"{np.mean(kls):.3f}", f"{np.std(kls, ddof=1):.3f}"

    head, original, ours, reap = cells(out / "tables/kl-wiki.md")
    assert (head, original) == (["Method", "0%", "25%", "50%"], ["Original", "0", "–", "–"])
    assert ours[:3] == ["Ours, k=2", "–", "{} ± {}".format(*cell("m-smoe:distance=x-25"))]
    mean, deviation = cell("reap-50")
    assert reap[::3] == ["REAP", f"<strong>{mean}</strong> ± {deviation}"]
    latex = (out / "tables/kl-wiki.tex").read_text()
    assert rf"\textbf{{{mean}}}{{\scriptsize\,$\pm${deviation}}} \\" in latex
    assert not (out.parent / "run/report.html").exists()


def test_a_pdf_has_a_page_for_each_panel_at_a_columns_width_and_no_notes(paper):
    _, out = paper
    names = {path.stem for path in out.glob("figures/*.svg")}
    assert len(names) == 9 and {path.stem for path in out.glob("figures/*.pdf")} == names
    for name in names:
        pdf = out / "figures" / f"{name}.pdf"
        widths = set(re.findall(r"size: +([\d.]+) x", tool("pdfinfo", "-l", "99", pdf)))
        assert widths == {"486" if name == "expert-map" else "234"}, name
        fonts = tool("pdffonts", pdf).splitlines()[2:]
        assert fonts and all(font.split()[-5] == "yes" for font in fonts)
        assert not re.search(r"\b(ean|The|Stop rate|seed [12])\b", tool("pdftotext", pdf, "-")), (
            name
        )
    assert re.search(r"Pages: +2\n", tool("pdfinfo", out / "figures/cross-perplexity.pdf"))
    assert "Ours, k=2" in tool("pdftotext", out / "figures/quality.pdf", "-")


def test_no_figure_repeats_every_seed(paper):
    for path in paper[1].glob("figures/*.svg"):
        assert not re.search(r"seed [12]\b", path.read_text()), path.name


def test_a_report_goes_only_into_a_folder_of_its_own_and_keeps_what_was_edited(tmp_path):
    write_report(RUNS["one-value"](), tmp_path / "run", "results")
    assert "not empty" in refused("report", tmp_path / "run", "--out", tmp_path)
    assert "did you mean 'reap'" in refused("report", tmp_path / "run", "--methods", "rep")
    winnow("report", tmp_path / "run", "--methods", "reap")
    assert [path.parent.name for path in tmp_path.rglob("results.csv")] == ["selection"]
    out = tmp_path / "out"
    winnow("report", tmp_path / "run", "--out", out)
    first = (out / "figures/quality.pdf").read_bytes()
    (out / "tables/kl-wiki.tex").write_text("mine")
    winnow("report", tmp_path / "run", "--out", out)
    assert (out / "kept/1/tables/kl-wiki.tex").read_text() == "mine"
    assert (out / "figures/quality.pdf").read_bytes() == first


@pytest.fixture
def awkward(tmp_path):
    others = [variant(name, None) for name in AWKWARD]
    write_report(results([variant("original", None), *others]), tmp_path)
    return tmp_path / "tables"


def test_names_stay_text_in_markdown(awkward):
    escape = MarkdownIt().utils.escapeHtml
    names = [row[0] for row in cells(awkward / "kl-wiki.md")[2:]]
    assert names == [escape(name.strip()) for name in AWKWARD]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_names_stay_text_in_latex(awkward):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}\ttfamily"
    (awkward / "a.tex").write_text(start + r"\input{kl-wiki}\end{document}")
    tool("pdflatex", "-halt-on-error", "a.tex", cwd=awkward)
    printed = "".join(tool("pdftotext", "-layout", awkward / "a.pdf", "-").split())
    for name in ["</svg><script>alert(1)</script>", r"\input{x}50%&$", "[a](b)*c*|", "--e"]:
        assert name in printed


def test_the_page_leaves_out_the_answers_that_it_has_no_room_for(tmp_path):
    given = {"chat": answers([completion(2.0, text="<" * 6000)] * 200)}
    variants = [variant("original", None), *(variant(f"m{i}", 0.5) for i in range(4))]
    write_report(results([each | {"prompts": given} for each in variants]), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 2.5e6 and re.search(r"room for \d+ of 200\. All are in completions", page)
    assert (tmp_path / "completions.csv").read_text().count("<" * 6000) == 1000
