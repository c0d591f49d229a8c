"""`evaluate.tasks`: prompts, stop strings and marks against lm-evaluation-harness, and the rest."""

import json
import random

import pytest
from support.chat import trl_templates
from support.cli import output_rows, read_rows, winnow, write_rows
from support.experiments import Run, figures, refused_config, write_config
from support.harness import task_of
from support.paths import POCKET, ROOT
from transformers.utils.chat_template_utils import render_jinja_template

EXAMPLES = [
    {"question": "What is 2 + 2?", "answer": "2 + 2 = <<2+2=4>>4\n#### 4"},
    {"question": "Twice 600?", "answer": "It is $1,200.\n#### 1,200"},
]
NUMBERS = ["18", "-3", "1,200", "1200", "$18", "18.", "18.00", "7", "-$3", "0.5", ".,", "..."]
WORDS = [" ", " ", "\n", "#### ", "#### ", "####", "so ", "-", ",", "é", "\nQuestion: ", "</s>"]


def config(tasks, **evaluate):
    return {"model": POCKET, "evaluate": {"tasks": tasks, "max_new_tokens": 2} | evaluate}


def marks(run, variant, source):
    return [mark["score"] for mark in run.variants[variant]["tasks"][source]]


def gsm8k(rows):
    shots = {"sampler": "first_n", "samples": EXAMPLES}
    task = task_of("gsm8k", "gsm8k/gsm8k.yaml", rows, fewshot_split=None, fewshot_config=shots)
    task.set_config("num_fewshot", len(EXAMPLES))
    task.build_all_requests()
    return task


def test_gsm8k_gets_the_harnesss_marks_for_the_same_completions(tmp_path):
    from lm_eval.models.utils import postprocess_generated_text

    draw = random.Random(0)
    rows = [
        {"question": f"{i}?", "answer": "So.\n#### " + draw.choice(NUMBERS[:4])} for i in range(400)
    ]
    texts = ["".join(draw.choices(NUMBERS + WORDS, k=draw.randint(0, 6))) for _ in rows]
    texts[::4] = [t + row["answer"] for t, row in zip(texts[::4], rows[::4], strict=True)]
    given = [
        {"id": f"row-{i + 1}", "completion": text, "stopped": True} for i, text in enumerate(texts)
    ]
    theirs = {"name": "theirs", "generations": write_rows(tmp_path / "given.jsonl", given[::-1])}
    run = Run(tmp_path, config(write_rows(tmp_path / "gsm.jsonl", rows), compare=[theirs]))

    task = gsm8k(rows)
    for instance, text in zip(task.instances, texts, strict=True):
        instance.resps = [postprocess_generated_text(text, instance.args[1]["until"], None)]
    task.apply_filters()
    for source, name in [("gsm", "flexible-extract"), ("gsm/gsm8k:match=strict", "strict-match")]:
        expected = [
            task.process_results(each.doc, [each.filtered_resps[name]])["exact_match"]
            for each in task.instances
        ]
        assert marks(run, "theirs", source) == expected
        assert 50 < sum(expected) < 200
        found = figures(run.variants["theirs"], source)["task_accuracy"]
        assert found == pytest.approx(sum(expected) / len(rows))


def test_gsm8k_is_asked_and_stopped_as_the_harness_does(tmp_path):
    from lm_eval.models.huggingface import HFLM

    rows = [{"question": f"What does f({i}) return?", "answer": f"#### {i}"} for i in range(6)]
    stop = ["\n\n", "er: Answer: A"]  # pocket-moe repeats "Answer:"
    source = {"path": write_rows(tmp_path / "gsm.jsonl", EXAMPLES + rows), "shots": 2}
    run = Run(tmp_path, config(source | {"stop": stop, "max_new_tokens": 24}))
    ours = run.rows("original", "tasks/gsm/generations.jsonl")

    requests = gsm8k(rows).instances
    assert [row["prompt"] for row in ours] == [request.args[0] for request in requests]
    for request in requests:
        request.args[1].update(until=stop, max_gen_toks=24)
    expected = HFLM(str(POCKET), dtype="float32", device="cpu").generate_until(requests)
    assert [row["final"] for row in ours] == expected
    assert any(row["stopped"] and row["completion"] != row["final"] for row in ours)
    assert all(len(row["completion_ids"]) < 24 for row in ours)
    assert [(row["id"], row["reference"]) for row in ours] == [
        (f"row-{3 + i}", f"#### {i}") for i in range(6)
    ]
    assert "6 tasks in GSM8K's form, 2-shot" in run.printed
    assert run.repeats_from_its_resolved_config()


def test_calls_as_released_templates_write_them_are_right_and_altered_ones_wrong(tmp_path):
    def calls(days):
        arguments = {"city": "Oslo, 'N'", "days": days, "zip": "012", "at": [1, "a"], "dry": True}
        return [{"name": "get_weather", "arguments": arguments}]

    tools = [{"type": "function", "function": {"name": "f", "description": "", "parameters": {}}}]
    answers = {}
    for path in trl_templates():
        if not path.stem.startswith(("qwen3", "glm", "gptoss", "gemma4", "mistral_m", "llama3_")):
            continue
        for days in (3, 4):
            call = {"id": "abcdefghi", "type": "function", "function": calls(days)[0]}
            turns = [{"role": "user", "content": "ASK"}]
            turns.append({"role": "assistant", "content": "", "tool_calls": [call]})
            arguments = {"chat_template": path.read_text(), "bos_token": "", "eos_token": ""}
            (text,), _ = render_jinja_template([turns], tools=tools, **arguments)
            if "Oslo" in text:
                answers[text.rpartition("ASK")[2]] = (f"{path.stem}-{days}", days == 3)
    assert len(answers) > 24
    rows = [{"id": name, "question": name, "reference": calls(3)} for name, _ in answers.values()]
    given = [{"id": name, "completion": text} for text, (name, _) in answers.items()]
    theirs = {"name": "theirs", "generations": write_rows(tmp_path / "given.jsonl", given)}
    run = Run(tmp_path, config(write_rows(tmp_path / "calls.jsonl", rows), compare=[theirs]))
    names = [row["id"] for row in rows]
    assert dict(zip(names, marks(run, "theirs", "calls"), strict=True)) == dict(answers.values())


def test_examples_are_earlier_turns_of_a_chat(tmp_path):
    system = {"role": "system", "content": "Be brief."}
    ask = {"role": "user", "content": "Name a list."}
    answer = {"role": "assistant", "content": "rows"}
    examples = write_rows(tmp_path / "examples.jsonl", [{"question": "One?", "answer": 1}] * 2)
    rows = [{"messages": [system, ask, answer]}]
    source = {"path": write_rows(tmp_path / "t.jsonl", rows), "shots": 1, "examples": examples}
    [row] = Run(tmp_path, config(source)).rows("original", "tasks/t/generations.jsonl")
    turns = [system, {"role": "user", "content": "One?"}, answer | {"content": "1"}, ask]
    template = json.loads((POCKET / "tokenizer_config.json").read_text())["chat_template"]
    (text,), _ = render_jinja_template([turns], chat_template=template, add_generation_prompt=True)
    assert (row["prompt"], row["reference"]) == (text, "rows")


def test_another_checker_marks_the_stored_answers_and_a_grader_can_return_them(tmp_path):
    rows = [{"task_id": f"t/{i}", "prompt": "def add(a, b):\n    return" + " " * i} for i in (0, 1)]
    source = {"path": write_rows(tmp_path / "code.jsonl", rows), "checker": "none"}
    run = Run(tmp_path, config(source))
    assert run.results["sources"] == []
    answers = run.rows("original", "tasks/code/generations.jsonl")
    graded = [row | {"passed": row["id"] == "t/1"} for row in answers]
    run = Run(tmp_path, config(source, scores=write_rows(tmp_path / "graded.jsonl", graded)))
    assert marks(run, "original", "graded") == [0, 1]
    assert all(stage["reused"] for stage in run.results["timings"])

    word = answers[0]["final"].strip()
    write_rows(source["path"], [rows[0] | {"reference": ["never", word]}])
    checkers = ["exact", {"name": "pattern", "regex": r"^\s{0,9}(\S.*?)\s*$"}]
    run = Run(tmp_path, config(source | {"checker": checkers}))
    assert [marks(run, "original", s["name"]) for s in run.results["sources"]] == [[1], [1]]
    assert run.repeats_from_its_resolved_config()


def test_an_id_matches_outside_answers_only_where_nothing_speaks_against_it(tmp_path):
    rows = [{"id": i, "question": f"What is {i}?", "answer": i} for i in range(3)]
    source = {"path": write_rows(tmp_path / "t.jsonl", rows), "template": "Q: {{question}}"}

    def compared(**files):
        return [
            {"name": n, "generations": write_rows(tmp_path / f"{n}.jsonl", files[n])} for n in files
        ]

    asked = [row | {"response": str(row["id"])} for row in rows[::-1]]
    from_one = [{"id": i + 1, "completion": f"It is, I think, {i}"} for i in range(3)]
    run = Run(tmp_path, config(source, compare=compared(asked=asked, from_one=from_one)))
    assert marks(run, "asked", "t") == marks(run, "from_one", "t") == [1, 1, 1]
    assert "3 of the answers of 'from_one' to 't' are longer than the 2 tokens" in run.warnings
    others = [row | {"question": "Another?"} for row in asked]
    assert "no row answers" in refused_config(tmp_path, config(source, compare=compared(o=others)))


def test_references_get_the_checker_that_suits_them(tmp_path):
    files = {
        "quiz": [{"question": "Which?", "choices": ["def", "cat"], "answer": 1}],
        "tiny": [{"question": "How much?", "answer": 0.00001}],
    }
    tasks = [write_rows(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()]
    tasks.append({"path": write_rows(tmp_path / "gsm.jsonl", EXAMPLES), "template": "{{question}}"})
    sources = Run(tmp_path, config(tasks)).results["sources"]
    assert [(s["description"].split()[-1], s["references"][:1]) for s in sources] == [
        ("exact", ["B | B. | B. cat"]),
        ("final-number", ["0.00001"]),
        ("gsm8k", [EXAMPLES[0]["answer"]]),
        ("gsm8k:match=strict", []),
    ]


def test_one_odd_reference_among_numbers_gets_a_warning(tmp_path):
    rows = [{"question": "?", "answer": answer} for answer in (1, "n/a", 3)]
    path = write_config(tmp_path, config(write_rows(tmp_path / "t.jsonl", rows)))
    said = winnow("run", path, "--dry-run", "--out", tmp_path / "out").stderr
    assert 't.jsonl:2: the reference "n/a" is no plain number' in said


def test_generate_keeps_each_rows_id_and_reference(tmp_path):
    rows = [{"id": "a", "question": "One?", "answer": 1}, {"prompt": "def"}]
    flags = ("--prompts", write_rows(tmp_path / "rows.jsonl", rows), "--max-new-tokens", 1)
    first, second = output_rows(tmp_path / "out.jsonl", "generate", POCKET, *flags)
    assert (first["id"], first["reference"]) == ("a", 1)
    assert not {"id", "reference"} & second.keys()


def test_the_sets_that_come_with_winnow_get_their_checkers(tmp_path):
    path = write_config(tmp_path, config(["winnow:sums", "winnow:tool-calls"]))
    plan = winnow("run", path, "--dry-run", "--out", tmp_path / "out").stdout
    assert "sums (100 tasks, with up to 2 new tokens each, marked by final-number)" in plan
    assert "tool-calls (64 tasks, with up to 2 new tokens each, marked by tool-call)" in plan
    for row in read_rows(ROOT / "experiments/configs/data/tool-calls.jsonl"):
        [call] = row["reference"]
        [tool] = (tool for tool in row["tools"] if tool["name"] == call["name"])
        assert list(call["arguments"]) == tool["parameters"]["required"]
        assert all(str(value) in row["question"] for value in call["arguments"].values())


ROW = {"question": "One?", "answer": "one"}


@pytest.mark.parametrize(
    ("rows", "source", "evaluate", "message"),
    [
        ([ROW, {"question": "Two?"}], {}, {}, "t.jsonl:2: the task has no 'reference'"),
        ([ROW], {"checker": "final-number"}, {}, "t.jsonl:1: the checker final-number: the ref"),
        ([ROW], {"checker": "exakt"}, {}, "did you mean 'exact'"),
        ([ROW], {"checker": {"name": "pattern", "regex": "("}}, {}, "'(' is malformed"),
        ([ROW | {"id": 7}, ROW | {"id": "7"}], {}, {}, 't.jsonl:2: has the id "7", as'),
        ([ROW], {"template": "{question}"}, {}, "has no {{field}}"),
        ([ROW | {"question": ""}], {}, {}, "t.jsonl:1: the request is empty"),
        ([ROW], {"shots": 1}, {}, "has no row besides its examples"),
        ([ROW], {"template": "{{problem}}"}, {}, "t.jsonl:1: 'problem' is missing"),
        ([ROW], {}, {"limits": {"kl": 0.1}}, "evaluate.limits: a limit on KL needs 'text'"),
        ([ROW], {}, {"limits": {"accuracy_kept": {"u": 0.9}}}, "with an accuracy 'u'"),
    ],
)
def test_bad_tasks_are_refused_before_any_work(tmp_path, rows, source, evaluate, message):
    source = source | {"path": write_rows(tmp_path / "t.jsonl", rows)}
    assert message in refused_config(tmp_path, config(source, **evaluate))
