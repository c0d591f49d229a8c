"""A folder gives the subsets, the splits and the rows that `datasets` finds in it."""

import gzip
import json
import shutil

import datasets
import pyarrow
import pytest
from safetensors import safe_open
from support.cli import winnow
from support.paths import POCKET
from support.rows import RowReader, as_arrow, as_csv, as_feather, as_jsonl, as_parquet, ids_of, put

WRITERS = {
    "jsonl": as_jsonl,
    "json": as_jsonl,
    "csv": as_csv,
    "parquet": as_parquet,
    "arrow": as_arrow,
    "gz": lambda rows: gzip.compress(as_jsonl(rows)),
}
LICENCE_CARD = "---\nlicense: mit\n---\n# A set\n"
CONFIGS_CARD = """
---
license: mit
configs:
- config_name: one
  data_files: ./b.jsonl
- config_name: listed
  data_files: [b.jsonl, 'a/*', 'none/*', b.jsonl]
  default: true
- config_name: '2023.1'
  data_files:
  - split: train_sft
    path: [a/**, __x/*.jsonl]
  - {split: test, path: '**/[bc].jsonl'}
- config_name: by_name
  data_dir: d
- config_name: within
  data_dir: a
  data_files: '*/*.jsonl'
- config_name: whole
  data_dir: a/
---
configs: none
"""
SHARD = "-00000-of-00001.parquet"
LAYOUTS = {
    "shards": (
        None,
        *(f"data/train-0000{i}-of-00002-ab12.parquet" for i in (0, 1)),
        *(f"data/test{SHARD}", f"data/train_sft{SHARD}", "test.parquet"),
    ),
    "folders": (
        None,
        *("train/b.jsonl", "train/a/z.jsonl", "train/a-1.jsonl", "en/training_2/c.jsonl"),
        *("x-dev/d.jsonl", "my eval 1/e.jsonl", "test.jsonl", "contest/f.jsonl"),
        *("train/dataset_info.json", "train/.g.jsonl", "train/__pycache__/h.jsonl"),
    ),
    "files": (
        None,
        *("z/train.csv", "a_train2.csv", "val.csv", "valid-1.csv", "testing.csv", "latest.csv"),
        "Test.csv",
    ),
    "no training rows": (None, "dev.jsonl.gz", "test.jsonl.gz"),
    "only a test": (LICENCE_CARD, "test.jsonl", "notes.jsonl"),
    "no splits": (LICENCE_CARD, "a.arrow", "b/c.arrow", "dataset_infos.json", "config.json"),
    "several formats": (LICENCE_CARD, "a.parquet", "statistics.json"),
    "configs": (
        CONFIGS_CARD,
        *("a/1.jsonl", "a/deep/c.jsonl", "b.jsonl", "__x/c.jsonl", "d/train.jsonl", "d/dev.jsonl"),
    ),
}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


@pytest.fixture(name="errors")
def errors_fixture(capfd):
    """Returns what the reader has printed since the last call."""
    return lambda: capfd.readouterr().err


@pytest.fixture(name="reader")
def reader_fixture():
    return RowReader()


def fill(folder, card, *names):
    """Each file has one row, which is its name."""
    for name in names:
        put(folder / name, WRITERS[name.rpartition(".")[2]]([{"text": name}]))
    if "dataset_infos.json" in names:  # which `datasets` reads, as a map of subsets
        put(folder / "dataset_infos.json", "{}")
    if card:
        put(folder / "README.md", card)
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rows_of_load_dataset(reader, tmp_path, layout):
    folder = fill(tmp_path / "set", *LAYOUTS[layout])
    subsets = ["one", "listed", "2023.1", "by_name", "within", "whole"]
    for subset in ["", *(subsets if layout == "configs" else ["default"])]:
        splits = datasets.load_dataset(str(folder), subset or None, cache_dir=tmp_path / "cache")
        expected = {name: ids_of(rows["text"]) for name, rows in splits.items()}
        for split, ids in expected.items():
            assert reader.read(folder, subset=subset, split=split) == ids, (subset, split)
        known = reader.error(folder, subset=subset, split="other").partition("known: ")[2]
        assert known == ", ".join(sorted(splits)) + ")"
        if len(splits) == 1 or "train" in splits:
            usual = expected.get("train") or expected.popitem()[1]
            assert reader.read(folder, subset=subset) == usual
        else:
            assert "choose a split with --split" in reader.error(folder, subset=subset)
    assert "unknown subset 'other'" in reader.error(folder, subset="other")


def test_the_rows_of_load_from_disk(reader, tmp_path):
    rows = datasets.Dataset.from_dict({"text": list("abcdefghijkl")}).shuffle(seed=0)
    one, both = tmp_path / "one", tmp_path / "both"
    rows.save_to_disk(one, num_shards=3)
    rows.select([0]).save_to_disk(one)  # leaves the shards of the first save behind
    assert (
        reader.read(one) == ids_of(datasets.load_from_disk(one)["text"]) == ids_of(rows[:1]["text"])
    )
    rows.save_to_disk(one, num_shards=3)
    state = json.loads((one / "state.json").read_text())
    state["_data_files"].reverse()
    put(one / "state.json", json.dumps(state))
    loaded = datasets.load_from_disk(one)
    loaded.map(lambda row: {"text": "a cached result"})
    assert list(one.glob("cache-*.arrow"))
    assert reader.read(one) == reader.read(one, split="train") == ids_of(loaded["text"])
    assert "not a DatasetDict" in reader.error(one, split="test")

    datasets.DatasetDict(train=rows.take(5), held_out=rows.skip(5)).save_to_disk(both)
    for split, loaded in datasets.load_from_disk(both).items():
        assert reader.read(both, split=split) == reader.read(both / split) == ids_of(loaded["text"])
    assert reader.read(both) == reader.read(both / "train/*") == ids_of(rows[:5]["text"])
    assert "did you mean 'held_out'" in reader.error(both, split="heldout")

    (one / "data-00001-of-00003.arrow").unlink()
    assert "state.json: names data-00001-of-00003.arrow, which is not" in reader.error(one)
    shutil.rmtree(both / "train")
    assert "train/state.json is not among its files" in reader.error(both)


def test_nested_types_come_through(tmp_path):
    model = shutil.copytree(POCKET, tmp_path / "model", ignore=shutil.ignore_patterns("model*"))
    put(model / "chat_template.jinja", "{{ messages | tojson }}{{ tools | tojson }}{{ extra }}")
    functions = [{"name": "f", "parameters": {"a": [1.5, None]}}, {"name": "g", "strict": True}]
    row = {
        "messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}],
        "tools": [{"type": "function", "function": function} for function in functions],
        "chat_template_kwargs": {"extra": 7},
    }
    as_json = datasets.List(datasets.Json())
    features = {"messages": as_json, "tools": as_json, "chat_template_kwargs": datasets.Json()}
    saved = datasets.Dataset.from_list([row], datasets.Features(features))
    saved.save_to_disk(tmp_path / "saved")
    saved.to_parquet(tmp_path / "saved.parquet")
    role = pyarrow.dictionary("int8", "string")
    types = {
        "messages": pyarrow.large_list(pyarrow.struct({"role": role, "content": "large_string"})),
        "chat_template_kwargs": pyarrow.map_("string", "int16"),
    }
    columns = {name: pyarrow.array([row[name]], kind) for name, kind in types.items()}
    table = pyarrow.table(columns | {"tools": saved.data["tools"]})
    reader = RowReader(model)
    expected = reader.read(put(tmp_path / "a.jsonl", as_jsonl([row])))
    assert expected != reader.read(put(tmp_path / "b.jsonl", as_jsonl([row | {"tools": None}])))
    for path in [
        tmp_path / "saved",
        tmp_path / "saved.parquet",
        put(tmp_path / "a.arrow", as_arrow(table)),
        put(tmp_path / "a.feather", as_feather(table)),
        put(tmp_path / "a.parquet", as_parquet(table)),
        put(tmp_path / "bare.parquet", as_parquet(table, store_schema=False)),
    ]:
        assert reader.read(path) == expected, path


def test_files_that_are_left_out_are_reported(reader, errors, tmp_path):
    folder = fill(tmp_path / "set", None, "train.jsonl", "test.jsonl", "more.jsonl")
    assert reader.read(folder) == ids_of(["train.jsonl"])
    assert errors() == (
        f"warning: {folder}: reading the split 'train', which leaves out 2 files, such as "
        "more.jsonl; --split chooses among test, train\n"
    )
    card = "---\r\nconfigs: [{config_name: a, data_files: more.jsonl, sample_by: document}]\r\n---"
    assert reader.read(fill(folder, card)) == ids_of(["more.jsonl"])
    assert "the subset 'a': sample_by" in errors()
    folder = fill(tmp_path / "own", None, "a.jsonl", "a.arrow", "config.json")
    assert reader.read(folder) == ids_of(["a.jsonl"])
    assert "leaves out 2 files, such as a.arrow" in errors()


def test_test_rows_that_join_the_others_are_reported(reader, errors, tmp_path):
    for name in ("data", "test"):
        put(tmp_path / f"{name}.jsonl", as_jsonl([{"text": name}]))
    assert reader.read(tmp_path) == ids_of(["data", "test"])
    assert "test.jsonl is read together with the other files" in errors()


def test_a_folder_without_splits_is_read_whole(reader, errors, tmp_path):
    for number, names in enumerate(
        [
            ("__a/b.jsonl", "a/b.jsonl", "a-1.jsonl", "contest.jsonl"),
            ("code.jsonl", "pre-training.jsonl"),
            ("chat.jsonl", "dev-tools.jsonl", "unit-test.jsonl"),
        ]
    ):
        assert reader.read(fill(tmp_path / str(number), "# Notes", *names)) == ids_of(names)
    assert reader.read(fill(tmp_path / "0", "---\ntags: [broken\n---\n"), first=1)
    sources = ["README.md", "config.json", "test/a.py", "train/b.py"]
    for name in sources:
        put(tmp_path / "code" / name, name)
    assert reader.read(tmp_path / "code", format="documents") == ids_of(sources)
    assert errors().count("warning") == errors().count("\n") == 0
    assert reader.read(tmp_path / "code", format="documents", split="test") == ids_of(["test/a.py"])
    assert reader.read(tmp_path / "code", format="lines") == ids_of(["train/b.py"])


@pytest.mark.parametrize(
    ("configs", "phrase"),
    [
        ("[{config_name: a}, {config_name: b}]", "choose a subset with --subset"),
        ("[{config_name: a, data_files: [a.jsonl, b.jsonl]}]", "gives 'b.jsonl' for the split"),
        ("[{config_name: a, data_files: '../*'}]", "no data file here matches"),
        ("[{config_name: a, data_dir: b}]", "the folder 'b', and no data file is in it"),
        ("\n- data_files: a.jsonl", "README.md:3: cannot read the subsets from the YAML: 'config_"),
        ("[{config_name: a, data_files: [{split: b}]}]", "'path' is missing"),
        ("[{config_name: a, data_files: {train: a.jsonl}}]", "expected a name or a path"),
        ("{config_name: a}", "'configs' must be a list"),
        ("[{config_name: a", "cannot read the subsets from the YAML"),
    ],
)
def test_faults_of_a_card(reader, tmp_path, configs, phrase):
    put(tmp_path / "outside.jsonl", as_jsonl([{"text": "a"}]))
    folder = fill(tmp_path / "set", f"---\nconfigs: {configs}\n---\n", "a.jsonl")
    message = reader.error(folder)
    assert message.startswith(str(folder)) and phrase in message, message


def test_a_split_applies_to_the_sources_that_have_splits(tmp_path):
    sources = [
        fill(tmp_path / "set", None, "train.jsonl", "test.jsonl"),
        fill(tmp_path / "own", None, "a.jsonl"),
        fill(tmp_path, None, "b.jsonl") / "b.jsonl",
    ]
    put(sources[0] / "test.jsonl", as_jsonl([{"text": "a"}, {"text": "b"}]))
    out = tmp_path / "statistics.safetensors"
    winnow(
        "calibrate", POCKET, "--data", *sources, "--split", "test", "--for", "reap", "--out", out
    )
    with safe_open(out, "np") as file:
        read = json.loads(file.metadata()["winnow-statistics"])["sources"]
    assert [source["sequences"] for source in read] == [2, 1, 1]
