"""Rows in Python's memory are read as the same rows in a file are."""

import datetime
import json

import datasets
import numpy
import pandas
import pyarrow
import pytest
import torch
import winnow_moe as winnow
from support.cli import write_rows
from support.paths import POCKET
from support.rows import AWKWARD, ids_of, random_texts
from winnow_moe._config import config_text

TEXTS = [*AWKWARD, *random_texts(20)]
ROWS = [{"text": text} for text in TEXTS]
DATED = [row | {"day": datetime.date(2020, 1, 1)} for row in ROWS]  # which JSON cannot hold
FORMS = {
    "dicts": lambda: DATED,
    "texts": lambda: TEXTS,
    "ids": lambda: [numpy.array(ids) for ids in ids_of(TEXTS)],
    "generator": lambda: (row for row in ROWS),
    "dataset": lambda: datasets.Dataset.from_list(DATED),
    "stream": lambda: datasets.Dataset.from_list(ROWS).to_iterable_dataset(),
    "frame": lambda: pandas.DataFrame(DATED).assign(prompt=float("nan")),
    "series": lambda: pandas.Series(TEXTS, index=range(len(TEXTS), 0, -1)),
    "arrow": lambda: pyarrow.Table.from_pylist(DATED),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_ids_and_the_sample_of_a_file(form, tmp_path):
    assert winnow.tokenize(POCKET, FORMS[form]()) == ids_of(TEXTS)
    sample = winnow.tokenize(POCKET, write_rows(tmp_path / "a.jsonl", ROWS), samples=5, seed=4)
    assert winnow.tokenize(POCKET, FORMS[form](), samples=5, seed=4) == sample


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"texts", "ids"}))
def test_a_config_takes_every_form(form, tmp_path):
    text = config_text({"evaluate": {"text": FORMS[form]()}}, "", tmp_path)
    assert winnow.tokenize(POCKET, json.loads(text)["evaluate"]["text"]) == ids_of(TEXTS)


def test_a_dataset_is_read_as_it_shows_itself():
    data = (
        datasets.Dataset.from_list([{"body": text} for text in TEXTS])
        .shuffle(seed=0)
        .select(range(9))
    )
    assert winnow.tokenize(POCKET, winnow.Data(data, fields={"text": "body"})) == ids_of(
        data["body"]
    )
    padded = datasets.Dataset.from_dict({"input_ids": [[5, 6, 0]], "attention_mask": [[1, 1, 0]]})
    assert winnow.tokenize(POCKET, padded.with_format("torch")) == [[5, 6]]
    assert winnow.tokenize(POCKET, torch.tensor([[5, 6], [7, 8]])) == [[5, 6], [7, 8]]


def test_chats_go_through_the_template(model):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "caf\xe9"}]
    assert winnow.tokenize(POCKET, [chat]) == ids_of([model.tokenizer.render(chat)])


def test_only_the_first_of_endless_rows_are_taken():
    endless = ({"text": "a"} for _ in iter(int, 1))
    assert len(winnow.tokenize(POCKET, winnow.Data(endless, first=3))) == 3


def test_several_sources_are_kept_apart_and_blended(model, rows):
    sources = [winnow.Data(rows[:2], name="a/b"), winnow.Data(rows[2:], samples=4, max_length=50)]
    statistics = winnow.calibrate(model, sources, methods="frequency")
    assert [(one.name, one.tokens) for one in statistics.sources] == [("a/b", 256), ("rows-2", 200)]
    assert statistics["count"].sum(1).tolist() == [4 * 456] * 6

    def kept(**arguments):
        return winnow.compress(model, "frequency", keep=8, **arguments).groups

    heavy = [winnow.Data(rows[:2], weight=1e6), sources[1]]
    blended = kept(statistics=statistics, weights={"a/b": 1e6})
    assert blended == kept(data=heavy) != kept(statistics=statistics)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "rows: is empty"),
        ([{"text": "a"}, {"body": "b"}], "rows:row 2: .*body"),
        (["a", 7], "rows:row 2: a row must be"),
        ([{"text": datetime.date(2020, 1, 1)}], "rows:row 1: a value of the type date"),
        (["\ud800"], "rows:row 1: "),
        ({"text": ["a"]}, "the data is a dict"),
        (None, "not of type NoneType"),
        ([__file__, "mistyped.jsonl"], "names data"),
        (["self"], "names data"),
        ([{"role": "user", "content": "Hi"}], "one message"),
        (datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS)), r"splits \['train'\]"),
        (winnow.Data(ROWS, split="test"), "have no `subset`"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(winnow.InputError, match=message):
        winnow.tokenize(POCKET, data)
