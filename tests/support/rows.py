"""Writes rows in each format with other people's code, and reads them with winnow's."""

import csv
import ctypes
import gzip
import io
import json
import random
from pathlib import Path

import pyarrow
import pyarrow.ipc
import pyarrow.parquet
import tokenizers
import winnow_internals
from support.in_process import caller, surroundings
from support.paths import BUILD, POCKET

TOKENIZER = tokenizers.Tokenizer.from_file(str(POCKET / "tokenizer.json"))
AWKWARD = [
    *("007", "1e3", "true", "NULL", "N/A", " padded ", "café ☕", 'say "hi", then; go | on'),
    *("two\nlines\n\nand a gap", "a\ttab", '"', "back\\slash\\", '{"a": [1]}', "]},"),
]


def ids_of(texts):
    return [TOKENIZER.encode(text).ids for text in texts]


def random_texts(count, seed=0, words=8):
    """No two are alike."""
    draw = random.Random(seed)
    names = ["def", "return", "self", "value", "for", "in", "print", "list"]
    return [f"{i} " + " ".join(draw.choices(names, k=draw.randint(1, words))) for i in range(count)]


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def as_csv(rows, **dialect):
    """A value that is not text is spelled in JSON."""
    out = io.StringIO()
    names = list({name: None for row in rows for name in row})
    writer = csv.DictWriter(out, names, **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return out.getvalue().encode()


def as_table(rows):
    return pyarrow.Table.from_struct_array(pyarrow.array(rows)) if type(rows) is list else rows


def as_parquet(rows, **options):
    out = io.BytesIO()
    pyarrow.parquet.write_table(as_table(rows), out, **options)
    return out.getvalue()


def as_arrow(rows, form=pyarrow.ipc.new_stream, **options):
    table, out = as_table(rows), io.BytesIO()
    with form(out, table.schema, options=pyarrow.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=3)
    return out.getvalue()


def as_feather(rows, compression="lz4"):
    return as_arrow(rows, pyarrow.ipc.new_file, compression=compression)


def zstd(contents):
    return pyarrow.compress(contents, "zstd", asbytes=True)


FORMATS = {
    "lines.jsonl": as_jsonl,
    "lines.json": as_jsonl,
    "list.json": lambda rows: json.dumps(rows).encode(),
    "indented.json": lambda rows: json.dumps(rows, indent=2).encode(),
    "objects.json": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows).encode(),
    "table.csv": as_csv,
    "table.tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "table.parquet": lambda rows: as_parquet(rows, row_group_size=3),
    "lines.jsonl.gz": lambda rows: gzip.compress(as_jsonl(rows)),
    "table.csv.gz": lambda rows: gzip.compress(as_csv(rows)),
    "lines.jsonl.zst": lambda rows: zstd(as_jsonl(rows)),
    "table.csv.zstd": lambda rows: zstd(as_csv(rows)),
    "stream.arrow": as_arrow,
    "file.feather": as_feather,
}


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


class RowReader:
    """It is offline unless `environment` says otherwise. Messages go to the list `said`, if any."""

    def __init__(self, model=POCKET, environment=None, cwd=None, said=None):
        self.codec = winnow_internals.Codec(model)
        self.environment = environment or {"HF_HUB_OFFLINE": "1", "HOME": str(BUILD)}
        self.cwd, self.said = cwd, said

    def ask(self, path, **request):
        with surroundings(self.environment, self.cwd, only_these=True):
            request |= {"path": str(path)}
            return winnow_internals.read_data(caller(self.said), self.codec, request)

    def read(self, path, **request):
        answer = self.ask(path, **request)
        assert "error" not in answer, answer["error"]
        return answer["items"]

    def error(self, path, **request):
        answer = self.ask(path, **request)
        assert "error" in answer, answer
        return answer["error"]


def growth_of_memory(work):
    """The most bytes that this process holds during `work`, beyond what it held before."""

    def held(key):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) << 10 for line in lines if line.startswith(key))

    ctypes.CDLL(None).malloc_trim(0)  # memory that is free and still held would hide some
    Path("/proc/self/clear_refs").write_text("5")  # forgets the earlier peak
    before = held("VmRSS")
    work()
    return held("VmHWM") - before
