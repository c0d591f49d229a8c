"""Every format gives the rows that Python and pyarrow wrote, or a message with place and cause."""

import csv
import datetime
import gzip
import io
import json
import os
import random
import threading

import pyarrow
import pytest
from support.rows import (
    AWKWARD,
    FORMATS,
    RowReader,
    as_arrow,
    as_csv,
    as_feather,
    as_jsonl,
    as_parquet,
    growth_of_memory,
    ids_of,
    put,
    random_texts,
    zstd,
)

ROWS = [{"id": f"{i:03}", "text": text} for i, text in enumerate(AWKWARD)]
BOM = b"\xef\xbb\xbf"
MIB = 1 << 20


@pytest.fixture(scope="module")
def reader():
    return RowReader()


@pytest.mark.parametrize("name", FORMATS)
def test_text_stays_text_in_every_format(reader, tmp_path, name):
    assert reader.read(put(tmp_path / name, FORMATS[name](ROWS))) == ids_of(AWKWARD)
    shouted = [{key.upper(): value for key, value in row.items()} for row in ROWS]
    assert reader.read(put(tmp_path / name.upper(), FORMATS[name](shouted))) == ids_of(AWKWARD)


@pytest.mark.parametrize("name", ["lines.jsonl", "indented.json", "objects.json", "table.csv"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_marks_line_ends_and_blank_lines(reader, tmp_path, name, line_end):
    contents = BOM + (b"\n \n" + FORMATS[name](ROWS) + b"\n\n\t\n").replace(b"\n", line_end)
    assert reader.read(put(tmp_path / name, contents)) == ids_of(AWKWARD)


@pytest.mark.parametrize("name", FORMATS)
def test_rows_that_straddle_the_pieces_in_which_a_file_is_read(reader, tmp_path, name):
    draw = random.Random(1)
    texts = ["".join(draw.choices(AWKWARD, k=draw.choice([1, 5, 3000]))) for _ in range(70)]
    contents = FORMATS[name]([{"n": "x", "text": text} for text in texts])
    if not name.endswith((".gz", ".zst", ".zstd", ".parquet", ".arrow", ".feather")):
        contents = contents.replace(b"\n", b"\r\n")
    assert reader.read(put(tmp_path / name, contents)) == ids_of(texts)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "title",
    ["", "Text\n", 'My 5" data\n"unclosed\n\n', "sep={}\n", "Export{}\n{}\n", "With id, text\n"],
)
def test_separators_and_titles(reader, tmp_path, separator, quoting, title):
    table = as_csv(ROWS, delimiter=separator, quoting=quoting)
    above = title.replace("{}", separator).encode()
    path = put(tmp_path / "a.csv", above + table + separator.encode())
    assert reader.read(path) == ids_of(AWKWARD)


@pytest.mark.parametrize(
    "table",
    [
        "text,kind\na,text\n",
        ",text,kind,,\n0,a,text\n",
        "text, kind\na, text\n",
        'kind,text\n1,"a;text;b"\n',
        'kind,text\n1,"a;text;b\nc"\n',
    ],
)
def test_a_first_row_may_hold_the_name_of_a_column(reader, tmp_path, table):
    rows = csv.DictReader(io.StringIO(table), skipinitialspace=True)
    assert reader.read(put(tmp_path / "a.csv", table)) == ids_of(row["text"] for row in rows)


def test_a_table_of_one_column_has_no_separator(reader, tmp_path):
    path = put(tmp_path / "a.csv", 'Title\ntext\na, b; c\n"d, ""e"""\ntext')
    assert reader.read(path) == ids_of(["a, b; c", 'd, "e"', "text"])


def test_a_space_after_each_separator(reader, tmp_path):
    lines = ['n, "note", text', '1, "a, b", "c, ""d""\ne"', '2, f, " g"', "3,h,i", "4, j, k"]
    path = put(tmp_path / "a.csv", "\n".join(lines))
    with open(path) as file:
        assert reader.read(path) == ids_of(
            r["text"] for r in csv.DictReader(file, skipinitialspace=True)
        )
    assert reader.ask(path)["places"][-1] == f"{path}:6"


def test_whole_numbers_as_pandas_writes_them(reader, tmp_path):
    path = put(tmp_path / "a.csv", "id,depth,question\n1.0,2.0,3.0\n")
    [question] = reader.read(path, kind="graph")["questions"]
    assert question == {"id": "1.0", "depth": 2, "question": "3.0", "answer": ""}


def test_joined_files(reader, tmp_path):
    for name, part in [
        ("a.csv", BOM + as_csv(ROWS)),
        ("a.jsonl", BOM + as_jsonl(ROWS)),
        ("a.jsonl.gz", gzip.compress(as_jsonl(ROWS))),
        ("a.jsonl.zst", zstd(as_jsonl(ROWS))),
        ("pzstd.jsonl.zst", b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd(as_jsonl(ROWS))),
    ]:
        assert reader.read(put(tmp_path / name, part * 2)) == ids_of(AWKWARD * 2)


def test_plain_text(reader, tmp_path):
    text = '007\n\n  indented, "quoted"\nlast'
    path = put(tmp_path / "a.txt", BOM + text.replace("\n", "\r\n").encode())
    assert reader.read(path) == ids_of(line for line in text.split("\n") if line)
    assert reader.read(path, format="documents") == ids_of([text])
    assert reader.read(put(tmp_path / "a.txt", as_jsonl(ROWS))) == ids_of(AWKWARD)
    assert reader.read(put(tmp_path / "a.dat", as_csv(ROWS)), format="CSV") == ids_of(AWKWARD)
    assert reader.read(put(tmp_path / "a.json", json.dumps(AWKWARD))) == ids_of(AWKWARD)


def test_a_missing_text_is_an_empty_one(reader, tmp_path):
    for name, write in FORMATS.items():
        if "table" not in name or name.endswith("parquet"):
            path = put(tmp_path / name, write([{"text": None}, {"text": "a"}]))
            assert reader.read(path, kind="sequences") == ids_of("a"), name


def test_lines_of_ids_can_be_packed(reader, tmp_path):
    path = put(tmp_path / "a.txt", "[1, 2]\n[3]")
    assert reader.read(path, kind="sequences", fields={"input_ids": "text"}, pack=True) == [
        [1, 2, 3]
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
@pytest.mark.parametrize(("form", "write"), [("", as_jsonl), ("arrow", as_arrow)])
def test_a_pipe(reader, tmp_path, pack, form, write):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=put, args=(tmp_path / "pipe", pack(write(ROWS))))
    writer.start()
    drawn = reader.read(tmp_path / "pipe", samples=3, format=form)
    writer.join()
    assert drawn == reader.read(put(tmp_path / "a.jsonl", as_jsonl(ROWS)), samples=3)


@pytest.mark.parametrize(
    ("file", "write", "compression"),
    [
        *[("a.pq", as_parquet, c) for c in ("none", "snappy", "gzip", "zstd", "brotli", "lz4")],
        *[("a.arrow", w, c) for w in (as_arrow, as_feather) for c in (None, "zstd", "lz4")],
    ],
)
def test_types_of_parquet_and_arrow(reader, tmp_path, file, write, compression):
    texts = pyarrow.array(AWKWARD)
    ids = ids_of(AWKWARD)
    for name, column in [
        ("text", texts.cast(pyarrow.large_string())),
        ("text", texts.cast(pyarrow.string_view())),
        ("text", texts.cast(pyarrow.binary())),
        ("text", texts.dictionary_encode()),
        ("input_ids", pyarrow.array(ids, pyarrow.list_(pyarrow.uint16()))),
        ("input_ids", pyarrow.array(ids, pyarrow.large_list(pyarrow.int32()))),
        ("input_ids", pyarrow.array(ids, pyarrow.list_view(pyarrow.int32()))),
        ("input_ids", pyarrow.array(ids, pyarrow.large_list_view(pyarrow.int64()))),
        ("input_ids", pyarrow.array(map(json.dumps, ids), pyarrow.json_())),
    ]:
        unread = {"image": [b"\xff"] * len(ids), "day": [datetime.date(2020, 1, 1)] * len(ids)}
        contents = write(pyarrow.table(unread | {name: column}), compression=compression)
        assert reader.read(put(tmp_path / file, contents)) == ids, column.type


def test_a_column_that_is_not_read_is_not_called_null(reader, tmp_path):
    for name, write in [("a.parquet", as_parquet), ("a.arrow", as_arrow)]:
        rows = [{"body": "a", "system": "b", "title": "c"}]
        message = reader.error(put(tmp_path / name, write(rows)))
        assert "body" in message and "title" in message and "(null)" not in message


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1234567\n"


def test_a_git_lfs_pointer_is_named(reader, tmp_path):
    def assert_named(file, source=None, **request):
        message = reader.error(source or file, **request)
        assert message.startswith(f"{file}: is a Git LFS pointer") and "git lfs pull" in message

    for number, name in enumerate([*FORMATS, "a.txt", "a.jsonl.xz"]):
        file = put(tmp_path / str(number) / name, POINTER)
        assert_named(file)
        assert_named(file, file.parent)
    for name in ("a", "a.zip"):
        assert_named(put(tmp_path / name, POINTER))
    for form in ("json", "csv", "parquet", "arrow", "lines", "documents"):
        assert_named(tmp_path / "a", format=form)
    put(tmp_path / "shards" / "0.jsonl", as_jsonl(ROWS))
    assert_named(put(tmp_path / "shards" / "1.jsonl", POINTER), tmp_path / "shards")
    assert len(reader.read(put(tmp_path / "a.txt", "A pointer reads:\n" + POINTER))) == 4


def test_folders_and_globs(reader, tmp_path):
    folder = tmp_path / "set [1]"
    for name in ("b.jsonl", "a.JSON", "sub/deep/c.jsonl", ".hidden.jsonl", ".git/d.jsonl"):
        put(folder / name, as_jsonl([{"text": name}]))
    put(folder / "empty.jsonl", "")
    put(folder / "README.md", "words")
    assert reader.read(folder) == ids_of(["a.JSON", "b.jsonl", "sub/deep/c.jsonl"])
    assert reader.ask(folder)["places"][2] == f"{folder}/sub/deep/c.jsonl:1"
    assert reader.read(folder, first=2) == ids_of(["a.JSON", "b.jsonl"])
    assert reader.read(folder / "*.jsonl") == ids_of(["b.jsonl"])
    assert reader.read(folder / "**/*.jsonl") == ids_of(["b.jsonl", "sub/deep/c.jsonl"])
    assert reader.read(folder / "*.m?", format="documents") == ids_of(["words"])
    assert "no file matches" in reader.error(folder / "*.csv")
    assert "only a folder or a data set" in reader.error(folder / "b.jsonl", split="train")
    assert "no file matches" in reader.error(folder / "absent*", split="train")
    put(folder / "LICENSE.txt", "words")
    assert "several formats" in reader.error(folder)
    assert "has no JSON, CSV" in reader.error(put(tmp_path / "code" / "a.py", "pass").parent)


def test_no_shard_is_skipped_silently(reader, tmp_path):
    put(tmp_path / "a.jsonl", as_jsonl(ROWS))
    (tmp_path / "b.jsonl").symlink_to("gone")
    assert "b.jsonl" in reader.error(tmp_path)
    (tmp_path / "b.jsonl").unlink()
    put(tmp_path / "b.jsonl.xz", "")
    assert "a .xz file cannot be read" in reader.error(tmp_path)


def test_a_named_field_wins_in_multiple_choice(reader, tmp_path):
    row = {
        "question": "no",
        "q": "q",
        "choices": ["n", "o"],
        "own": ["x", "y"],
        "answer": 0,
        "i": 1,
    }
    path = put(tmp_path / "a.jsonl", as_jsonl([row]))
    fields = {"query": "q", "endings": "own", "gold": "i"}
    assert reader.read(path, kind="choices", fields=fields) == [["q", ["x", "y"], [1]]]


def test_named_fields(reader, tmp_path):
    rows = [{"text": "not this", "Body Text": text, "completion": "nor this"} for text in AWKWARD]
    for name, write in FORMATS.items():
        path = put(tmp_path / name, write(rows))
        assert reader.read(path, fields={"text": "body_text"}) == ids_of(AWKWARD), name
        assert "did you mean 'Body Text'" in reader.error(path, fields={"text": "Body Txt"}), name
    assert "unknown field 'txt'; did you mean 'text'" in reader.error(path, fields={"txt": "a"})


def test_choices_and_questions_in_every_format(reader, tmp_path):
    quiz = [{"question": "007", "choices": ["1", "02", "x"], "answer": "B"}]
    by_column = [{"Question": "007", "A": "1", "B": "02", "C": "x", "D": "", "Answer": "B"}]
    by_index = [{"question": "007", "choices": ["1", "02", "x"], "gold": 1}]
    questions = [
        {"id": "007", "depth": 1, "question": "1", "answer": "01", "predecessors": []},
        {"id": "7", "depth": 2, "question": "2", "answer": "", "predecessors": ["007"]},
    ]
    for name, write in FORMATS.items():
        for rows in (quiz, by_column, by_index):
            items = reader.read(put(tmp_path / name, write(rows)), kind="choices")
            assert items == [["007", ["1", "02", "x"], [1]]], name
        graph = reader.read(put(tmp_path / name, write(questions)), kind="graph")
        assert [
            q | n | {"question": q["question"]} for q, n in zip(*graph.values(), strict=True)
        ] == questions


PARQUET = as_parquet([{"text": text} for text in random_texts(99)], write_page_checksum=True)
GZIP = gzip.compress(as_jsonl(ROWS), mtime=0)
ZSTD = zstd(as_jsonl(ROWS))
ARROW = as_arrow([{"text": "abc"}, {"text": "defg"}])
OFFSETS = b"\0\0\0\0\3\0\0\0\7\0\0\0"  # of those two texts
TWICE = pyarrow.table([["a"], ["b"]], names=["text", "text"])
UNION = pyarrow.UnionArray.from_sparse(pyarrow.array([0], "int8"), [pyarrow.array(["a"])])
MANY_KEYS = {f"k{i}": "" for i in range(10_001)} | {"text": "a"}


@pytest.mark.parametrize(
    ("name", "contents", "phrases"),
    [
        ("a.csv", b"id,text\n1,caf\xe9\n", [":2:", "not UTF-8", "0xE9"]),
        ("a.txt", b"fine\n\ncaf\xe9\n", [":3:", "not UTF-8"]),
        ("a.json", b'[{"text": "a"}, {"text": "caf\xe9"}]', [":row 2:", "not UTF-8"]),
        *[
            (name, contents.decode().encode(encoding), ["1: is not UTF-8"])
            for name, contents in [
                ("a.csv", as_csv(ROWS)),
                ("a.jsonl", as_jsonl(ROWS)),
                ("a.json", b'[{"text": "a"}]'),
                ("a.txt", b"words"),
            ]
            for encoding in ("utf-16", "utf-16-le", "utf-16-be")
        ],
        ("a.parquet", as_parquet([{"text": b"caf\xe9"}]), [":row 1: text:", "not UTF-8"]),
        ("a.csv", 'id,text\n1,"a\nb"\n2,c,d\n3,e\n4,f\n', [":4:", "3 cells", "line 1 has 2"]),
        ("a.csv", "id,text\n1,a\n2", [":3:", "1 cells"]),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c\n', [":3:", "quote is never closed"]),
        ("a.tsv", 'id\ttext\n1\t"Hi," she said\n', [":2:", "after its closing quote"]),
        ("a.csv", "text,text\na,b\n", [":1:", "two columns are called 'text'"]),
        ("a.csv", "Text,TEXT\na,b\n", ["both 'Text' and 'TEXT'"]),
        ("a.csv", "id,body\n1,a\n", [":1:", "no header", "body", "--field text=COLUMN"]),
        ("a.csv", "body,kind\na,text\nb,code\n", ["line 1 or line 2"]),
        ("a.csv", "Survey,text,2024\nid,text\n1,a\n", ["line 1 or line 2", "a title"]),
        ("a.csv", "Survey, text\nid,text\n1,a\n", ["line 1 or line 2", "a title"]),
        ("a.csv", "Survey, text\nid;text\n1;a\n", ["line 1 or line 2", "a title"]),
        ("a.csv", "id,text\n", ["has no rows"]),
        ("a.csv", ",\n", ["has no rows"]),
        ("a.txt", "id\ttext\n1\ta\n", [":1:", "a table's header or a line of text"]),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', [":2:", "never closed"]),
        ("a.json", '[{"text": "a"} {"text": "b"}]', ["expected ',' or ']' after row 1"]),
        ("a.json", '[{"text": "a"}]\n[]', [":2:", "more follows the list"]),
        ("a.json", '[{"text": "a"}, 7]', [":row 2:", "found 7"]),
        ("a.json", "[ ]", ["has no rows"]),
        ("a.json", "[" * 100_000, ["nested more than 200"]),
        ("a.jsonl", as_jsonl([MANY_KEYS]), [":1:", "limit of 10000"]),
        ("a.csv", as_csv([MANY_KEYS]), [":1:", "limit of 10000"]),
        ("a.jsonl.gz", GZIP[:-12], ["gzip data is damaged"]),
        ("a.jsonl.gz", GZIP[:-8] + bytes(4) + GZIP[-4:], ["gzip data is damaged"]),
        ("a.jsonl.zst", ZSTD[:-3], ["zstd data is cut short"]),
        ("a.jsonl.zst", ZSTD + b"more", ["cannot be read as zstd"]),
        ("a.arrow", ARROW[:-12], ["cannot be read as Arrow"]),
        ("a.arrow", ARROW.replace(OFFSETS, OFFSETS.replace(b"\3", b"\xff")), ["as Arrow", "ffset"]),
        ("a.arrow", as_jsonl(ROWS), ["neither an Arrow stream nor an Arrow file"]),
        ("a.arrow", "", ["it is empty"]),
        ("a.arrow", as_arrow(TWICE), ["two columns are called 'text'"]),
        ("a.arrow", as_arrow([{"body": "a"}]), ["has the columns body", "--field"]),
        ("a.arrow", as_arrow(pyarrow.table({"text": UNION})), [":row 1: text:", "sparse_union"]),
        ("a.arrow.gz", gzip.compress(ARROW, mtime=0)[:-12], ["gzip data is damaged"]),
        ("a.feather", as_feather(ROWS)[:-1], ["cannot be read as Arrow"]),
        ("a.feather.zst", zstd(as_feather(ROWS)), ["cannot be in zstd"]),
        ("a.parquet.gz", gzip.compress(PARQUET, mtime=0), ["cannot be in gzip"]),
        ("a.parquet", as_parquet(TWICE), ["two columns are called 'text'"]),
        ("a", ARROW, [":1:", "looks like Arrow", "--format"]),
        ("a.parquet", PARQUET[:-1], ["cannot be read as Parquet"]),
        ("a.parquet", PARQUET[:99] + b"!" + PARQUET[100:], ["cannot be read as Parquet", "CRC"]),
        ("a.parquet", as_parquet([{"body": "a"}]), ["has the columns body", "--field"]),
        ("a", PARQUET, [":1:", "looks like Parquet", "--format"]),
        ("a.csv", "id,text,,\n1,Hello, you,\n", [":2:", "4 cells", "has 2"]),
        ("a.csv", "prompt\nName input, output, and errors\n", ["line 1 or line 2", "quotes"]),
        ("a.txt", "id,text\n1,a\n", [":1:", "a table's header or a line of text"]),
        ("a.txt", json.dumps(ROWS, indent=1), [":1:", "a JSON list or a line of text"]),
        ("a.xlsx", "PK", ["a .xlsx file cannot be read"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults(reader, tmp_path, name, contents, phrases):
    message = reader.error(put(tmp_path / name, contents))
    assert message.startswith(str(tmp_path / name))
    assert all(phrase in message for phrase in phrases), message


def test_limits(tmp_path):
    endless = gzip.compress(b"a" * MIB) * 9000
    blank = gzip.compress(b" " * MIB + b"\n") * 9000
    starts = {"a.jsonl": '{"a', "a.json": '["', "a.csv": 'text\n"', "a.txt": ""}
    too_long = "longer than the limit of 64 MiB"
    refusals = {
        put(tmp_path / f"{name}.gz", gzip.compress(start.encode()) + endless): too_long
        for name, start in starts.items()
    }
    refusals[put(tmp_path / "b.jsonl.gz", blank)] = "more than 500 times"
    refusals[put(tmp_path / "b.jsonl.zst", zstd(b" " * MIB + b"\n") * 9000)] = "limit for zstd"
    refusals[put(tmp_path / "a.parquet", as_parquet([{"text": "a" * 65 * MIB}]))] = too_long

    def read_all():
        for path, cause in refusals.items():
            assert cause in RowReader().error(path)

    assert growth_of_memory(read_all) < 600 * MIB  # of the 9 GB in each of the first six
