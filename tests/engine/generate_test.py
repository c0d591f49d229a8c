"""`winnow generate` against transformers."""

import shutil
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from support.checkpoints import load, random_rows, write_ids
from support.cli import edit_json, output_rows, read_rows, write_rows
from support.paths import ORACLE, POCKET
from transformers import AutoTokenizer, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper


@pytest.fixture
def generate(tmp_path):
    def run(model, prompts, *flags):
        if isinstance(prompts, list):
            prompts = write_ids(tmp_path / "prompts.jsonl", prompts)
        return output_rows(tmp_path / "out.jsonl", "generate", model, "--prompts", prompts, *flags)

    return run


@pytest.mark.parametrize("name", ["llama", "qwen-sharded"])
def test_greedy_with_rows_that_come_and_go(random_model, name, generate, tmp_path, device):
    folder = shutil.copytree(random_model(name), tmp_path / "model")
    stops = list(range(0, 211, 16))
    edit_json(folder / "generation_config.json", eos_token_id=stops)
    prompts = random_rows([9, 1, 30, 4, 4, 17, 2, 90, 11, 6])
    rows = generate(folder, prompts, "--max-new-tokens", 14, "--batch", 3, "--device", device)

    model = load(folder)
    for prompt, row in zip(prompts, rows, strict=True):
        ids = torch.tensor([prompt])
        room = min(14, 96 - len(prompt))
        expected = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=room)
        assert row["completion_ids"] == expected[0, len(prompt) :].tolist()
        assert row["stopped"] == (row["completion_ids"][-1] in stops)
        assert row["prompt_ids"] == prompt
        assert row["completion"] is None  # this model has no tokenizer
    assert len({len(row["completion_ids"]) for row in rows}) > 1


def test_ignore_stop_goes_on_as_if_no_token_stopped(generate, pocket_copy):
    prompts = random_rows([5, 12], 4096)
    edit_json(pocket_copy / "generation_config.json", eos_token_id=[])
    endless = generate(pocket_copy, prompts, "--max-new-tokens", 6)
    edit_json(pocket_copy / "generation_config.json", eos_token_id=endless[0]["completion_ids"][1])
    assert generate(pocket_copy, prompts, "--max-new-tokens", 6)[0]["stopped"]
    assert generate(pocket_copy, prompts, "--max-new-tokens", 6, "--ignore-stop") == endless


def test_chats_are_rendered_and_decoded_as_in_transformers(generate):
    tokenizer = AutoTokenizer.from_pretrained(POCKET)
    rows = generate(POCKET, ORACLE / "prompts.jsonl", "--max-new-tokens", 24)
    for source, row in zip(read_rows(ORACLE / "prompts.jsonl"), rows, strict=True):
        text = tokenizer.apply_chat_template(
            source["messages"], add_generation_prompt=True, tokenize=False
        )
        assert row["prompt"] == text
        assert row["prompt_ids"] == tokenizer(text).input_ids
        ids = row["completion_ids"]
        assert row["completion"] == tokenizer.decode(ids, skip_special_tokens=True)


def test_an_answer_in_the_row_is_left_out(generate, tmp_path):
    question = [{"role": "user", "content": "What does this do?"}]
    rows = [
        {"messages": question},
        {"messages": [*question, {"role": "assistant", "content": "Nothing."}]},
        {"prompt": "def f("},
        {"prompt": "def f(", "completion": "x):"},
    ]
    out = generate(POCKET, write_rows(tmp_path / "rows.jsonl", rows), "--max-new-tokens", 3)
    assert [row.pop("reference", None) for row in out] == [None, "Nothing.", None, "x):"]
    assert out[0] == out[1] and out[2] == out[3]


def test_a_draw_depends_on_the_seed_and_the_row_but_not_the_batch(generate):
    def sample(*flags):
        prompts = [[1, 946, 201]] * 4 + random_rows([5, 40, 2], 4096)
        rows = generate(POCKET, prompts, "--temperature", 1, "--max-new-tokens", 20, *flags)
        return [tuple(row["completion_ids"]) for row in rows]

    together = sample()
    assert len(set(together[:4])) == 4
    assert sample("--batch", 1) == together == sample("--batch", 3, "--threads", 1)
    assert sample("--seed", 1) != together


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"), [(0.7, 0, 1), (1.3, 6, 1), (1, 0, 0.5), (2, 20, 0.7)]
)
def test_samples_follow_the_distribution_of_transformers(
    random_model, generate, temperature, top_k, top_p, device
):
    folder, prompt, draws = random_model("granite"), [5, 6, 7], 4000
    flags = ["--temperature", temperature, "--top-k", top_k, "--top-p", top_p, "--device", device]
    rows = generate(folder, [prompt] * draws, "--max-new-tokens", 1, *flags)
    counts = Counter(row["completion_ids"][0] for row in rows)

    scores = load(folder)(torch.tensor([prompt])).logits[:, -1]
    scores = TemperatureLogitsWarper(float(temperature))(None, scores)
    scores = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 999)(None, scores))
    expected = scores[0].double().softmax(0) * draws
    observed = torch.tensor([counts[token] for token in range(len(expected))]).double()
    assert observed[expected == 0].sum() == 0
    assert observed[expected > 15].min() > 0
    common, rare = expected >= 5, (expected > 0) & (expected < 5)
    pool = lambda x: x[common].tolist() + [x[rare].sum().item()] * bool(rare.any())  # noqa: E731
    assert chisquare(pool(observed), pool(expected)).pvalue > 0.001
