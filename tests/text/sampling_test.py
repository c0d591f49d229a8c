"""Seeded samples, packing and truncation, and the memory that they take."""

import collections
import gzip

import pytest
from scipy import stats
from support.rows import (
    FORMATS,
    RowReader,
    as_csv,
    as_jsonl,
    as_parquet,
    growth_of_memory,
    ids_of,
    put,
    random_texts,
)

TEXTS = random_texts(60)
IDS = ids_of(TEXTS)
ROWS = [{"text": text} for text in TEXTS]
MIB = 1 << 20


@pytest.fixture(scope="module")
def reader():
    return RowReader()


@pytest.fixture
def path(tmp_path):
    return put(tmp_path / "a.jsonl", as_jsonl(ROWS))


def test_a_sample_depends_on_the_seed_alone(reader, path, tmp_path):
    drawn = reader.read(path, samples=9, seed=3)
    assert len(drawn) == 9 and drawn == [ids for ids in IDS if ids in drawn]
    assert drawn != reader.read(path, samples=9, seed=4)
    assert all(ids in reader.read(path, samples=20, seed=3) for ids in drawn)
    for name, write in FORMATS.items():
        put(tmp_path / name / f"0-{name}", write(ROWS[:25]))
        put(tmp_path / name / f"1-{name}", write(ROWS[25:]))
        for kind in ("rows", "sequences", "prompts"):
            assert reader.read(tmp_path / name, kind=kind, samples=9, seed=3) == drawn, name


def test_every_pair_of_rows_is_as_likely(reader, path):
    pairs = collections.Counter(
        str(reader.read(path, first=6, samples=2, seed=seed)) for seed in range(900)
    )
    assert len(pairs) == 15 and stats.chisquare(list(pairs.values())).pvalue > 0.01


def test_the_first_rows_end_the_reading(reader, tmp_path):
    assert reader.read(put(tmp_path / "a.jsonl", as_jsonl(ROWS[:5]) + b"{"), first=5) == IDS[:5]


def test_rows_without_a_token_do_not_count(reader, tmp_path):
    path = put(tmp_path / "a.jsonl", as_jsonl([{"text": ""}] * 99 + ROWS[:5]))
    assert reader.read(path, kind="sequences", samples=5) == IDS[:5]


def test_truncation_is_counted_in_the_sample(reader, path):
    whole = reader.read(path, samples=20)
    answer = reader.ask(path, kind="sequences", samples=20, length=6)
    assert answer["items"] == [ids[:6] for ids in whole]
    excess = [len(ids) - 6 for ids in whole if len(ids) > 6]
    assert excess and answer["cut"] == [len(excess), sum(excess)]


def test_packing(reader, path, tmp_path):
    def packed(path, **request):
        return reader.read(path, kind="sequences", pack=True, length=16, **request)

    joined = sum(IDS, [])
    assert packed(path) == [joined[at : at + 16] for at in range(0, len(joined), 16)]
    lines = put(tmp_path / "a.txt", "\n".join(TEXTS))
    assert sum(packed(lines), []) == sum(ids_of(text + "\n" for text in TEXTS), [])

    # Whole rows, in the order in which ever larger samples take them.
    order = []
    for samples in range(1, 30):
        order += [ids for ids in reader.read(path, samples=samples) if ids not in order]
    drawn = packed(path, samples=4)
    assert [len(ids) for ids in drawn] == [16] * 4 and sum(drawn, []) == sum(order, [])[:64]


def test_a_sample_of_choices_reads_its_answers_as_the_whole_file_does(reader, tmp_path):
    rows = [{"question": text, "choices": ["B", "A"], "answer": "A"} for text in TEXTS]
    rows.append({"question": "last", "choices": ["x", "y"], "answer": "A"})
    items = reader.read(put(tmp_path / "a.jsonl", as_jsonl(rows)), kind="choices", samples=3)
    assert [right for question, _, right in items if question != "last"] == [[0]] * 3


def test_a_sample_is_the_same_when_rows_cannot_all_wait(reader, tmp_path):
    ballast = gzip.compress(b', "unread": "' + b"x" * 2 * MIB + b'"}\n', 1)
    parts = [gzip.compress(as_jsonl([row])[:-2]) + ballast for row in ROWS]
    heavy = put(tmp_path / "heavy.jsonl.gz", b"".join(parts))
    light = put(tmp_path / "light.jsonl", as_jsonl(ROWS))
    for request in ({"samples": 5}, {"samples": 3, "pack": True, "length": 16}):
        request["kind"] = "sequences"
        assert reader.read(heavy, **request) == reader.read(light, **request)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.parquet"])
def test_memory_does_not_grow_with_the_rows_that_are_not_used(tmp_path, name):
    rows = [{"n": "1", "text": text} for text in random_texts(500, words=800)]  # 1 MB

    def peak(copies):
        contents = {
            "a.jsonl": lambda: as_jsonl(rows) * copies,
            "a.json": lambda: b"[" + as_jsonl(rows).replace(b"\n", b",") * copies + b'"end"]',
            "a.csv": lambda: as_csv(rows) * copies,
            "a.parquet": lambda: as_parquet(
                rows * copies, use_dictionary=False, compression="none"
            ),
        }[name]()
        path = put(tmp_path / name, contents)
        drawn, request = [], {"kind": "sequences", "samples": 8, "length": 512, "pack": True}
        growth = growth_of_memory(lambda: drawn.extend(RowReader().read(path, **request)))
        path.unlink()
        assert len(drawn) == 8
        return growth

    assert peak(160) < peak(40) + 10 * MIB
