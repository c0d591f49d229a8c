"""How `make bench` runs its children, picks a peer's settings and treats bad input."""

import pytest

from bench.__main__ import main
from bench.cache import make_once
from bench.errors import InputError, Unsupported, WinnowFailed
from bench.peers.engine import batches
from bench.process import Outcome, Peak, call, run_winnow
from bench.timing import search
from bench.workload import Task, fit


@pytest.fixture
def peer(tmp_path, monkeypatch):
    """Calls a peer that yields its argument and then runs a statement."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run(statement):
        imports = "import os\nfrom bench.errors import Unsupported\n"
        (tmp_path / "fake.py").write_text(f"{imports}def work(x):\n  yield x\n  {statement}\n")
        return call("fake:work", 7, log=tmp_path / "log")

    return run


@pytest.mark.parametrize(
    ("statement", "problem", "failed"),
    [
        ("os.kill(os.getpid(), 9)", "was ended by SIGKILL", True),
        ("os._exit(3)", "ended with status 3", True),
        ("raise MemoryError('full\\nmore')", "failed with MemoryError: full; see", True),
        ("raise Unsupported('another family')", "another family", False),
    ],
)
def test_a_peer_that_ends_early_keeps_what_it_measured(peer, statement, problem, failed):
    outcome = peer(statement)
    assert outcome.values == [7] and outcome.problem.startswith(problem)
    assert outcome.failed == failed


def test_the_peak_is_each_childs_own(peer):
    size = peer("pass").peak.resident_bytes + 50_000_000
    outcome = peer(f"b'x' * {size}")
    assert outcome.problem is None and outcome.peak.resident_bytes >= size
    assert peer("pass").peak.resident_bytes < size


@pytest.mark.parametrize(
    ("script", "error"),
    [("exit 1", WinnowFailed), ("echo failed its check >&2", WinnowFailed), ("exit 2", InputError)],
)
def test_winnow_may_neither_fail_nor_fall_back(script, error):
    with pytest.raises(error):
        run_winnow(["/bin/sh", "-c", script])


def test_the_search_passes_over_failures_and_near_ties():
    times = {("a", 1): None, ("b", 1): 10, ("b", 2): 5, ("b", 3): 4.95, ("b", 4): None}

    def seconds(settings):
        return float(times[settings["kind"], settings["batch"]])

    assert search({"kind": "ab", "batch": [1, 2, 3, 4]}, seconds) == ({"kind": "b", "batch": 2}, 5)
    with pytest.raises(TypeError):
        search({"kind": "a", "batch": [1]}, seconds)


def test_rows_are_fitted_to_the_context_and_batched_by_length():
    rows = [[1], [1] * 9, [1] * 3, [1] * 4]
    assert [len(ids) for ids in fit("score", rows, 3, context=8).rows] == [8, 3, 4]
    prompts = fit("generate", rows, 3, context=8)
    assert prompts.longest == 5 and prompts.tokens == 12
    assert batches(Task("score", rows), tokens=8) == [[1], [3, 2], [0]]


def test_a_cached_file_appears_whole_or_not_at_all(tmp_path):
    def writer(problem):
        def write(out):
            out.write_text(str(problem))
            return Outcome([], Peak(0), problem, failed=bool(problem))

        return write

    path = tmp_path / "file"
    with pytest.raises(Unsupported, match="is free"):
        make_once(path, 10**18, writer(None))
    assert make_once(path, 1, writer("crashed")).failed and not any(tmp_path.iterdir())
    assert make_once(path, 1, writer(None)) is None
    assert make_once(path, 1, writer("again")) is None and path.read_text() == "None"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "job"], "'job' is not one of"),
        (["--skip", "vllm"], "'vllm' is not one of"),
        (["--token", "4"], "unknown argument --token"),
        (["--out", __file__], "exists; --force"),
        (["--build", "nowhere"], "is not built"),
    ],
)
def test_bad_flags_are_refused(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
