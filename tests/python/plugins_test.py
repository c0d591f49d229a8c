"""Strategies, statistics, repairs and metrics that are written in Python."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import winnow_moe as winnow
from scipy.cluster.hierarchy import cut_tree, linkage
from support import cli
from support.checkpoints import load, tensors_of, their_logits, write_ids
from support.experiments import write_config
from support.in_process import EXACT
from support.jobs import LOOPBACK, free_port
from support.paths import POCKET
from support.python_plugins import guide_source
from support.rows import put


@pytest.fixture
def guide(tmp_path):
    (tmp_path / "mine.py").write_text(guide_source())
    return tmp_path / "mine.py"


def config_for(rows, folder, methods):
    prompts = [{"prompt": "def f(", "reference": "x"}, {"prompt": "class", "reference": ":"}]
    asked = cli.write_rows(folder / "asked.jsonl", prompts)
    return {
        "model": POCKET,
        "plugins": ["mine.py"],
        "calibration": {"data": write_ids(folder / "rows.jsonl", rows)},
        "compress": {"methods": methods, "ratios": [0.25]},
        "evaluate": {
            "prompts": asked,
            "tasks": {"path": asked, "name": "marked", "checker": "contains"},
            "max_new_tokens": 32,
        },
    }


@pytest.mark.parametrize(("base", "name"), [(winnow.MSmoe, "m-smoe"), (winnow.HcSmoe, "hc-smoe")])
def test_an_unchanged_subclass_is_the_built_in_merge(model, statistics, base, name, tmp_path):
    twin = winnow.register("twin")(type("Twin", (base,), {}))
    for folder, method in [("ours", twin), ("theirs", name)]:
        variant = winnow.compress(model, method, ratio=0.25, statistics=statistics, protect=True)
        variant.save(tmp_path / folder)
    assert tensors_of(tmp_path / "ours").keys() == tensors_of(tmp_path / "theirs").keys()
    torch.testing.assert_close(
        tensors_of(tmp_path / "ours"), tensors_of(tmp_path / "theirs"), rtol=0, atol=0
    )


def test_reap_from_a_statistic_of_its_own_is_reap(model, rows):
    @winnow.register("sizes")
    class Sizes(winnow.Statistic):
        def fields(self, shape):
            return [winnow.Field("sum", [shape.experts]), winnow.Field("top", [], "max")]

        def observe(self, batch):
            norms = torch.zeros_like(batch.router_logits)

            def add(expert):
                norms[:, expert.slots] = (
                    expert.output(batch.input).norm(dim=1, keepdim=True).double()
                )

            batch.block.for_each_expert(add)
            gates = batch.by_slot(batch.routing.gates)
            batch.input.zero_()  # a copy, so no other statistic notices
            return {"sum": (gates * norms).sum(0), "top": gates.max()}

    @winnow.register("my-reap")
    class MyReap(winnow.Prune):
        statistics = [Sizes]

        def saliency(self, layer, budget):
            return layer.mean_per_routed_token("sizes").numpy()

    winnow.register("sizes")(type("Sizes", (Sizes,), {}))  # as if its cell were run again
    found = winnow.calibrate(model, rows, methods=[MyReap, "reap"])
    torch.testing.assert_close(found[Sizes], found["gated-norm"], rtol=1e-5, atol=1e-9)
    assert ((found["sizes/top"] > 0.25) & (found["sizes/top"] <= 1)).all()
    ours, theirs = (winnow.compress(model, m, keep=12, statistics=found) for m in (MyReap, "reap"))
    assert ours.groups == theirs.groups


def test_clusters_agree_with_scipy():
    points = torch.randn(20, 3, generator=torch.Generator().manual_seed(0))
    labels = cut_tree(linkage(points.double(), "complete"), 5)[:, 0]
    theirs = [[i for i in range(20) if labels[i] == label] for label in range(5)]
    assert sorted(map(sorted, winnow.cluster(points, 5, "complete"))) == sorted(theirs)


def test_the_manuals_examples(model, rows, guide, tmp_path):
    winnow.load_plugin(guide)
    summaries = {one["name"]: one["summary"] for one in winnow.methods()}
    assert summaries["favourite"] == "Keeps the experts that most tokens prefer"

    def variant_of(method):
        return winnow.compress(model, method, ratio=0.25, data=rows)

    def kl(variant):
        return winnow.score(variant, rows, reference=model).summary["kl"]

    best = variant_of("best-of-two")
    assert kl(best) <= kl(variant_of("frequency")) + 1e-6 and "chose" in best.provenance["remarks"]
    assert variant_of("slim:neurons=busiest,width=48").summary()["expert_width"] == 48
    errors = winnow.refit(best, rows, repair="rescale").provenance["rescale"]["held_out_errors"]
    assert any(after < before for before, after in errors)

    merged = variant_of("ties:density=0.5")
    merged.save(tmp_path / "merged")
    theirs = their_logits(load(tmp_path / "merged"), rows[:1])
    torch.testing.assert_close(winnow.logits(merged, rows[:1])[0], theirs, atol=1e-4, rtol=0)


def test_an_edit_reruns_only_what_depends_on_it(rows, guide, tmp_path):
    methods = ["frequency", "favourite", {"name": "ties", "density": [0.5, 0.9]}]
    config = write_config(tmp_path, config_for(rows, tmp_path, methods))

    def run():
        results = winnow.run(config, out=tmp_path / "out", **EXACT)
        redone = " ".join(one["stage"] for one in results.json["timings"] if not one["reused"])
        return results, {
            name for name in ("statistics", "frequency", "favourite", "ties") if name in redone
        }

    def edit(old, new):
        assert old in guide.read_text()
        guide.write_text(guide.read_text().replace(old, new))

    first, _ = run()
    answers = first.completions
    assert answers["line_breaks"] == [text.count("\n") for text in answers["text"]]
    assert [row["reference"] in row["text"] for row in first.marks] == first.marks["score"]
    assert "favourite" not in [one["name"] for one in winnow.methods()]

    edit("@winnow.register", "# a comment\n\n@winnow.register")
    edit('count("\\n")', 'count(" ")')
    second, redone = run()
    assert redone == set()
    assert second.completions["line_breaks"] == [text.count(" ") for text in answers["text"]]
    edit("rank + 1", "rank + 2")
    assert run()[1] == {"ties"}
    edit("selected[:, 0]", "selected[:, 1]")
    assert {"statistics", "favourite"} <= run()[1]


HELPED = """
import winnow_moe as winnow

@winnow.register("helped")
class Helped(winnow.Prune):
    def saliency(self, layer, budget):
        from helper import SIGN
        return [SIGN * expert for expert in range(32)]
"""


def test_each_plugin_gets_the_helper_that_is_beside_it_now(model, rows, tmp_path):
    config = {"model": model, "compress": {"methods": ["helped"], "ratios": [0.5]}}
    for folder, sign, first in [("a", "+1", 16), ("a", "-1", 0), ("b", "+1", 16)]:
        put(tmp_path / folder / "helper.py", f"SIGN = {sign}")
        config |= {
            "plugins": put(tmp_path / folder / "top.py", HELPED),
            "evaluate": {"text": rows[:1]},
        }
        winnow.run(config, out=tmp_path / "out")
        assert cli.groups_of(tmp_path / "out" / "variants" / "helped-50")[0][0] == [first]


def test_seeds_a_refit_and_resuming(model, rows, tmp_path):
    @winnow.register("lottery")
    class Lottery(winnow.Prune):
        def saliency(self, layer, budget):
            if (tmp_path / f"stop-{budget.seed}").exists():
                raise KeyboardInterrupt
            return torch.rand(32, generator=torch.Generator().manual_seed(budget.seed))

    config = {
        "model": model,
        "seeds": [1, 2],
        "calibration": {"data": rows},
        "compress": {
            "methods": ["lottery:refit=true,refit_epochs=1,refit_sampled=0"],
            "ratios": [0.5],
        },
        "evaluate": {"text": winnow.Data(["def f(x):\n    return x"], name="code")},
    }
    (tmp_path / "stop-2").touch()
    with pytest.raises(KeyboardInterrupt):
        winnow.run(config, out=tmp_path / "out")
    (tmp_path / "stop-2").unlink()
    timings = winnow.run(config, out=tmp_path / "out").json["timings"]
    assert [one["reused"] for one in timings if "winnow-plan" in one["stage"]] == [True, False]
    plans = [
        json.loads(one.read_text()) for one in tmp_path.glob("out/variants/*/winnow-plan.json")
    ]
    assert len(plans) == 2 and plans[0]["layers"] != plans[1]["layers"]
    assert all("refit" in plan for plan in plans)


def test_a_config_with_a_plugin_runs_under_python_and_torchrun(rows, guide, tmp_path):
    config = write_config(tmp_path, config_for(rows, tmp_path, ["favourite:rescale=true"]))
    refusal = cli.attempt("run", config, "--memory", "9GB", "--out", tmp_path / "refused")
    assert "give the same command to `python -m winnow_moe`" in refusal.stderr

    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    command = [sys.executable, *launcher, "-m", "winnow_moe", "run", config, *cli.CPU]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LOOPBACK.items():
            patch.setenv(name, value)
        done = subprocess.run([*command, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("Report: ") == 1, done.stderr
    # The hashes are those of another process.
    again = winnow.run(tmp_path / "out" / "resolved-config.yaml", out=tmp_path / "out", **EXACT)
    assert all(one["reused"] for one in again.json["timings"])


def test_what_a_strategy_is_given_cannot_crash_it(model, statistics):
    kept = []

    @winnow.register("careless")
    class Careless(winnow.HcSmoe):
        def combine(self, layer, members):
            kept.append(layer)
            layer.router().zero_()
            return layer.set_aside(layer.expert(members.experts[0])).map(torch.Tensor.neg_)

        def make(self, layers, budget):
            proposal = super().make(layers, budget)
            for planned in proposal.layers[0].experts:
                if isinstance(planned, winnow.Fitted):
                    planned.tensors.up.zero_()
            return proposal

    variant = winnow.compress(model, Careless, keep=30, statistics=statistics)
    slot = next(group[0] for group in variant.groups[0] if len(group) > 1)
    assert not variant.weights().expert(0, slot).up.any() and variant.weights().router(0).any()
    with pytest.raises(RuntimeError, match="valid only during the call"):
        kept[0].router()


def test_a_strategy_may_call_winnow_from_any_thread(model, statistics):
    @winnow.register("curious")
    class Curious(winnow.HcSmoe):
        def align(self, layer, leader, member):
            assert winnow.score(model, [[1, 2, 3]]).summary["tokens"] == 2

        def group(self, layer, keep):
            with ThreadPoolExecutor() as pool:
                assert pool.submit(lambda: statistics["count"]).result().any()
            return super().group(layer, keep)

    assert len(winnow.compress(model, Curious, keep=30, statistics=statistics).groups[0]) == 30


@pytest.mark.parametrize(
    ("step", "body", "error", "message"),
    [
        ("align", lambda *_: 1 / 0, ZeroDivisionError, "division"),
        ("group", lambda *_: sys.exit(3), SystemExit, "3"),
        ("group", lambda *_: [[0, 1]], RuntimeError, "must divide all the experts"),
        ("group", lambda *_: "abc", winnow.InputError, r"faulty: the result of group\(\).*'abc'"),
        ("group", lambda s, layer, k: layer.get("norm/x"), winnow.InputError, "unknown statistic"),
        ("combine", lambda s, layer, m: layer.expert(32), IndexError, "no expert 32"),
        (
            "combine",
            lambda s, la, m: la.expert(0).map(lambda w: w / 0),
            winnow.InputError,
            "layer 0",
        ),
        ("align", lambda *_: [0] * 64, winnow.InputError, "permutation"),
        ("make", lambda *_: None, winnow.InputError, "says: Returns a plan for each layer"),
    ],
)
def test_a_fault_comes_out_as_an_exception(model, statistics, step, body, error, message):
    faulty = winnow.register("faulty")(type("Faulty", (winnow.HcSmoe,), {step: body}))
    with pytest.raises(error, match=message):
        winnow.compress(model, faulty, keep=28, statistics=statistics)


def test_registering(model, guide, tmp_path):
    def first_experts(shift):
        class First(winnow.Prune):
            count = winnow.option(0)

            def saliency(self, layer, budget):
                return -(torch.arange(32) - shift - self.count).abs()

        return First

    def kept(**options):
        return winnow.compress(model, "first", keep=5, **options).groups[0][2]

    winnow.register("first")(first_experts(10))
    assert kept() == [10] and kept(count=3) == [13]
    winnow.register("first")(first_experts(20))
    assert kept() == [20]

    clashing = type("Clashing", (first_experts(0),), {"protect": winnow.option(1)})
    (tmp_path / "empty.py").write_text("x = 1")
    (tmp_path / "copy.py").write_text(guide.read_text())
    winnow.load_plugin(guide)
    cases = {
        "option 'count' must be a whole number": lambda: kept(count="many"),
        "'reap' is registered already": lambda: winnow.register("reap")(first_experts(0)),
        "an option called 'protect'": lambda: winnow.register("first")(clashing),
        "cannot be called 'seed'": lambda: winnow.register("a")(
            type("A", (clashing,), {"seed": winnow.option(1)})
        ),
        "needs a method saliency": lambda: winnow.register("a")(winnow.Prune),
        "derives from none": lambda: winnow.register("a")(dict),
        "register takes a name": lambda: winnow.register(clashing),
        "is not registered": lambda: winnow.compress(model, clashing, keep=8),
        "not registered in Python": lambda: winnow.unregister("reap"),
        "empty.py: registers nothing": lambda: winnow.load_plugin(tmp_path / "empty.py"),
        "registered already, by .*mine.py": lambda: winnow.load_plugin(tmp_path / "copy.py"),
    }
    for message, call in cases.items():
        with pytest.raises(winnow.InputError, match=message):
            call()
    assert kept() == [20]
