"""What warehouses and spreadsheets export reads as its JSON Lines twin."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import re
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import fs

from making import column, png, read, record_of, saan, write
from saan import TableScorer, load_model
from saan.errors import RowError, SaanError
from saan.file_kinds import zstd
from saan.inference.options import ScoreOptions
from saan.reading import storage
from saan.reading.columns import Columns, Roles
from saan.reading.files import InputFile, find_files
from saan.reading.formats import json_document
from saan.reading.formats.jsonl import JsonLines
from saan.reading.labelled import read_labelled
from saan.reading.options import LabelValues, ReadOptions
from saan.reading.reader import PostFile
from saan_cli.main import main

POSTS = [
    {"id": "1234567890123456789", "text": 'Whale; in the lock, say "locals"\tnow', "image": "a.png"},
    {"id": "007", "text": "Café shut\r\nafter the 风暴", "image": None},
    {"id": None, "text": "a|b", "image": "a.png"},
]
LINES = "".join(json.dumps(post) + "\n" for post in POSTS).encode()


def table(rows=POSTS, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def long_window(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(data) + packer.flush()


def records(path, content):
    file = PostFile(find_files([write(path, content)])[0], Columns(text="none", image="none"))
    return [str(row) if isinstance(row, RowError) else row for row in file.records()]


def workbook(sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([cell.replace("\r", "_x000D_") if isinstance(cell, str) else cell for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


SHEET = [list(POSTS[0]), *(list(post.values()) for post in POSTS)]
TWINS = {
    "p.csv": table().encode(),
    "bom.CSV": table().encode("utf-8-sig"),
    "semicolons.csv": table(delimiter=";").encode(),
    "noted.csv": ("sep=|\n" + table(delimiter="|") + "||\n \n").encode(),
    "spark.csv": table(escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL).encode(),
    "hive.tsv.gz": gzip.compress(
        table([{k: v or r"\N" for k, v in p.items()} for p in POSTS], delimiter="\t").encode()
    ),
    "titled.csv": ("Posts of January,,\n,,\n" + table()).encode(),
    "notes.csv": ("Posts, all of them\nExported;2027-01-02\n" + table(delimiter=";")).encode(),
    "book.xlsx": workbook(
        {"About": [["Read me"]], "A": [["January"], [], *SHEET[:2]], "B": [SHEET[0], *SHEET[2:]]}
    ),
    "excel.txt": table(delimiter="\t").encode("utf-16"),
    "array.json": json.dumps(POSTS).encode(),
    "array.jsonl": json.dumps(POSTS, indent=2).encode("utf-8-sig"),
    "pages.json": (json.dumps(POSTS[:1]) + "\n" + json.dumps(POSTS[1:])).encode(),
    "wrapped.json": json.dumps({"name": "x", "data": POSTS, "next": 2}, indent=1).encode(),
    "jq.json": "\n".join(json.dumps(post, indent=2) for post in POSTS).encode(),
    "part-0.json": LINES,
    "P.JSON.GZ": gzip.compress(LINES),
    "p.jsonl.xz": lzma.compress(LINES),
    "p.ndjson.bz2": bz2.compress(LINES),
    "RS_2027-01.zst": long_window(LINES),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_file_has_the_records_of_its_twin(tmp_path, name):
    assert records(tmp_path / name, TWINS[name]) == POSTS


def test_csv_and_arrays_score_as_their_twin(score, tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    expected = score(LINES, name="p.jsonl")
    assert column(expected, "status") == ["ok", "text_only", "ok"]
    assert score(TWINS["p.csv"], name="p.csv") == score(TWINS["array.json"], name="p.json") == expected


cells = st.text(st.sampled_from(list('ab ,;|\t"\\\r\n\0é中')), min_size=1, max_size=6)


@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;|\t"), st.sampled_from([0, 1]))
def test_any_cells_come_back(tmp_path, texts, separator, quoting):
    rows = [{"id": f"0{n}", "text": text} for n, text in enumerate(texts)]
    assert records(tmp_path / "p.csv", table(rows, delimiter=separator, quoting=quoting).encode()) == rows


values = st.recursive(
    st.none() | st.integers() | st.text(st.sampled_from(list('a"\\[]{},:\n\ud83d')), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@given(st.lists(values, max_size=6), st.sampled_from([None, 1]), st.integers(40, 3000))
def test_an_array_equals_its_lines_wherever_a_block_ends(tmp_path, monkeypatch, extras, indent, block):
    monkeypatch.setattr(json_document, "_BLOCK", block)
    rows = [{"pad": "x" * 5000, "extra": extra} for extra in extras]
    assert records(tmp_path / "p.json", json.dumps(rows, indent=indent).encode()) == records(
        tmp_path / "p.jsonl", rows
    )


@pytest.mark.parametrize(
    ("cell", "pictures"),
    [
        ('["a", "b"]', ("a", "b")),
        ("['a', 'b']", ("a", "b")),
        *((gap.join(("a 1.png", "b.JPG")), ("a 1.png", "b.JPG")) for gap in (" ", ",", "; ", "|", "\n")),
        (
            "https://a.example/w_1,h_2/a, https://a.example/b",
            ("https://a.example/w_1,h_2/a", "https://a.example/b"),
        ),
        *((name, (name,)) for name in ("one, two.png", "a.png (1).png", "a.png copy")),
        ("[]", ()),
        ("NULL", ()),
        ('["\\ud83d"]', ("\ufffd",)),
    ],
)
def test_a_cell_may_list_pictures(cell, pictures):
    assert Roles({"image": ("image",)}).post({"image": cell}).pictures == pictures


def test_pieces_are_joined_again_from_a_scored_file(score):
    [row] = score([{"text": ["Lock ", {"type": "bold", "text": "shut"}]}], name="p.jsonl")
    assert Roles({"text": ("text",)}).post(row).text == "Lock shut"


def test_a_cell_that_is_nested_too_deeply_stays_text():
    cell = "[" * 700 + "]" * 700
    assert Roles({"image": ("a",), "text": ("a.b",)}).post({"a": cell}).pictures == (cell,)


def test_a_long_id_with_a_point_keeps_its_digits(tmp_path):
    assert records(tmp_path / "p.json", b'[{"id": 1234567890123456789.0}]') == [{"id": 1234567890123456789}]


def test_a_bad_csv_row_fails_alone_and_names_its_line(tmp_path):
    content = b'id,text\n1,"two\nlines"\n2,"open\n3,fine\n4,too,many\n5,fine\n6\n7,"last"\n'
    assert [row if isinstance(row, str) else row["id"] for row in records(tmp_path / "p.csv", content)] == [
        "1",
        "row has a stray quote: line 4",
        "3",
        "row does not fit the header: line 6 has 3 of 2 values",
        "5",
        "row does not fit the header: line 8 has 1 of 2 values",
        "7",
    ]


def test_quotes_are_plain_characters_in_a_tsv_that_quotes_nothing(tmp_path):
    for texts in (['"Run" she said', '"never closed', "plain"], ['"We won', "plain", 'It is 6"']):
        content = "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)
        assert column(records(tmp_path / "p.tsv", content.encode()), "text") == texts


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (",content\n0,a\n1,b\n", {"column_1": "0", "content": "a"}),
        ("content\nHello, you\nplain\nmore\n", "row does not fit the header: line 2 has 2 of 1 values"),
        ("content;kind\nHello, you;text\nOh, no;image\n", {"content": "Hello, you", "kind": "text"}),
        ("content,kind,\na,text,note\n", {"content": "a", "kind": "text", "column_3": "note"}),
        ("Export\n\ncontent\tkind\na\ttext\n", {"content": "a", "kind": "text"}),
    ],
)
def test_only_a_title_is_taken_for_one(tmp_path, content, first):
    assert records(tmp_path / "p.csv", content.encode())[0] == first


def test_a_workbooks_numbers_and_dates_read_as_they_are_shown(tmp_path):
    book = workbook({"A": [["id", "time", "label"], [1042, datetime(2027, 1, 2, 3, 4), True]]})
    assert records(tmp_path / "p.xlsx", book) == [
        {"id": "1042", "time": "2027-01-02T03:04:00", "label": "True"}
    ]


def test_a_csv_in_another_encoding_is_refused_whole_until_that_is_named(score, tmp_path):
    write(tmp_path / "a.png", png())
    content = ("text,image\n" + "plain,\n" * 3 + "Café – shut,a.png\n").encode("cp1252")
    assert re.search("line 5.*--encoding", score(content, name="p.csv", code=1))
    assert score(content, "--encoding", "cp1252", name="p.csv")[-1]["text"] == "Café – shut"
    assert "not shown" not in saan("report", tmp_path / "out.parquet", "-o", tmp_path / "page.html")
    assert "not a text encoding" in score(content, "--encoding", "rot13", name="p.csv", code=2)


@pytest.mark.parametrize("items", [[], [{"name": "a"}]])
def test_a_single_post_is_not_taken_for_a_wrapper(tmp_path, items):
    post = {"id": "1", "items": items, "text": "a"}
    assert records(tmp_path / "p.json", json.dumps(post).encode()) == [post]


def test_names_that_are_not_utf8_are_like_any_other(model, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    for name in (f"{odd}.png", f"{odd}/a.png", f"{odd}.md"):
        write(tmp_path / "in" / name, png())
    posts = write(tmp_path / "in" / odd / f"{odd}.jsonl", [{"text": "a", "image": "a.png"}])
    saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model)
    assert column(read(tmp_path / "out"), "status") == ["ok"]
    assert "Files already scored" in saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model)
    assert "not shown" not in saan("report", tmp_path / "out", "-o", tmp_path / "page.html")
    saan("score", posts, "--model", model)
    [scored] = posts.parent.glob("*.scored.parquet")
    assert "not shown" not in saan("report", scored, "-o", tmp_path / "page.html")


def test_pipes_and_json_lines_give_the_rows_of_a_parquet_output(score, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.png", png())
    expected = score(LINES, name="p.jsonl")
    for arguments, content in ((["-o", "-"], LINES), ([], TWINS["p.csv"])):
        piped = CliRunner().invoke(main, ["score", "-", *arguments, "--model", str(model)], input=content)
        assert (piped.exit_code, list(map(json.loads, piped.stdout.splitlines()))) == (0, expected)
    assert not (tmp_path / "-").exists()
    (tmp_path / "out.parquet").unlink()
    for _ in range(2):  # The second run finds the first one's output among its inputs.
        saan("score", tmp_path, "-o", "lines.jsonl", "--model", model)
        assert list(map(json.loads, (tmp_path / "lines.jsonl").read_text().splitlines())) == expected
    assert "one of the inputs" in saan("score", tmp_path, "-o", "p.jsonl", "--model", model, code=1)


def test_json_lines_hold_any_value_of_a_parquet_file(model, tmp_path):
    row = {"text": "a\u2028b", "at": datetime(2027, 1, 2, tzinfo=UTC), "share": float("nan"), "id": 2**62 + 1}
    saan("score", write(tmp_path / "p.parquet", [row]), "-o", tmp_path / "out.jsonl", "--model", model)
    [line] = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert {name: line[name] for name in row} == row | {"at": "2027-01-02T00:00:00+00:00", "share": None}


def test_a_data_frame_is_scored_as_its_table(score, model, tmp_path):
    write(tmp_path / "a.png", png())
    frame = pd.DataFrame(
        {"id": [2**62 + 1, "b", None], "text": ["a", None, "c"], "image": [png(), "a.png", float("nan")]},
        index=[7, 5, 3],
    )
    scored = TableScorer(load_model(model)).score(frame, tmp_path)
    twins = score(
        [{"text": "a", "image": png()}, {"text": None, "image": png()}, {"text": "c", "image": None}]
    )
    assert scored["p_fake"].to_dict() == dict(zip([7, 5, 3], column(twins, "p_fake"), strict=True))
    assert scored["id"][7] == str(2**62 + 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.json", b'[\n{"text": "a"},\n{"text": b}]', "not JSON: line 3"),
        ("p.json", b'[{"text": "a"}, ', "cut off"),
        ("p.json", b'[{"a":' + b"[" * 100_000, "too deep"),
        ("p.jsonl", b"id,text\n1,a\n", "no row that can be read"),
        ("p.csv", b"text,text\na,b\n", "same name"),
        ("p.csv", b"id,text\n" + b'x","y\n' * 300, "quotes that are not closed"),
        ("p.xlsx", b"PK\3\4", "as a workbook"),
        ("p.jsonl.gz", gzip.compress(LINES)[:-12], "Cannot read"),
        ("p.csv.xz", b"not packed", "Cannot read"),
        ("p.jsonl.zst", long_window(LINES)[:-9], "Cannot read"),
        ("p.pq", b"PAR1 cut", "Cannot read"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(SaanError, match=message):
        records(tmp_path / name, content)


def test_dotted_names_reach_into_parquet_json_text_and_tables(score, model, tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    [expected] = score([{"text": "a", "image": png()}])
    options = ("--text-column", "status.text", "--image-column", "status.media.data")
    nested = [{"status": {"text": "a", "media": [{"data": png(), "alt": "b"}]}}]
    [row] = score(nested, *options)
    assert (row["p_fake"], row["input_status"]) == (
        expected["p_fake"],
        {"text": "a", "media": [{"alt": "b"}]},
    )
    cell = json.dumps({"text": "a", "media": [{"data": "a.png"}]})
    assert (
        score(table([{"status": cell}]).encode(), *options, name="p.csv")[0]["p_fake"] == expected["p_fake"]
    )
    scorer = TableScorer(load_model(model), ScoreOptions(columns=Columns(text=options[1], image=options[3])))
    assert scorer.score(pa.Table.from_pylist(nested))["p_fake"].to_pylist() == [expected["p_fake"]]
    assert "'status.media.data'" in score(nested, *options[:3], "status.media.typo", code=1)


@pytest.mark.parametrize(
    ("other", "asks"),
    [
        ({"user": "ann", "day": "01/02/2027", "permalink": "https://a.example/1"}, False),
        ({"label": "fake", "url": "https://a.example/check", "title": "A title"}, False),
        ({"label": "fake", "url": "https://a.example/1.jpg?w=3"}, True),
        ({"url": "https://a.example/1"}, True),
        ({"x": {"y": ["my shot.PNG"]}}, True),
        ({"x": "store/00ff"}, True),
        ({"photo_id": 7}, True),
    ],
)
def test_a_file_without_a_picture_column_is_read_only_if_no_other_could_be_it(tmp_path, other, asks):
    [file] = find_files(
        [write(tmp_path / "p.jsonl", [{"text": "a", "label": "real"}, {"text": "b"} | other])]
    )
    if asks:
        with pytest.raises(SaanError, match="--image-column none"):
            PostFile(file, Columns(), purpose="training" if "label" in other else "scoring")
    else:
        assert (
            "image"
            not in PostFile(
                file, Columns(), purpose="training" if "label" in other else "scoring"
            ).roles.names
        )


def test_a_third_label_is_never_guessed(tmp_path, model):
    def labels(spelt, **told):
        file = write(tmp_path / "p.csv", table([{"text": "a", "label": label} for label in spelt]).encode())
        return [post.label for post in read_labelled(file, ReadOptions(labels=LabelValues(**told))).posts()]

    assert labels(["1", "0", "unsure"], fake=("1",)) == ["fake", "real", None]
    assert labels(["0", "1", "2"], fake=("1", "2"), real=("0",)) == ["real", "fake", "fake"]
    assert labels(["0", "1", "2"], fake=("1",), skipped=("2",)) == ["real", "fake", None]
    assert labels(["fake", "real", "Satire"], fake=("satire",)) == ["fake", "real", "fake"]
    with pytest.raises(SaanError, match="what 'satire' means"):
        labels(["fake", "real", "satire"], fake=("fake",))
    printed = saan(
        "evaluate", tmp_path / "p.csv", "--model", model, "--real-value", "x", "--skip-value", "x", code=1
    )
    assert "two meanings" in printed


def test_sparks_times_keep_their_instant(score, tmp_path):
    times = [datetime(9999, 12, 31, tzinfo=UTC), datetime(2027, 1, 1, 2, 3, 4, 5, tzinfo=UTC)]
    rows = pa.table({"text": ["a", "b"], "until": times, "edits": [[time] for time in times]})
    pq.write_table(rows, tmp_path / "p.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    scored = score(tmp_path / "p.parquet")
    assert column(scored, "until") == [edits[0] for edits in column(scored, "edits")] == times
    assert pq.read_schema(tmp_path / "out.parquet").field("until").type == pa.timestamp("us", "UTC")


def test_files_with_kindred_types_get_one_type(score, tmp_path):
    times = [datetime(9999, 12, 31), datetime(2027, 1, 1, 1, 1, 1, 1)]
    kinds = [
        {"tags": pa.list_(pa.string()), "at": pa.timestamp("ms"), "user": pa.struct({"n": pa.int8()})},
        {
            "tags": pa.large_list(pa.large_string()),
            "at": pa.timestamp("ns"),
            "user": pa.struct({"n": pa.int64()}),
        },
    ]
    rows = [{"text": "a", "tags": ["t"], "at": time, "user": {"n": 1}} for time in times]
    for number, (row, types) in enumerate(zip(rows, kinds, strict=True)):
        write(
            tmp_path / f"in/{number}.parquet",
            pa.Table.from_pylist([row], pa.schema({"text": pa.string()} | types)),
        )
    assert [{name: row[name] for name in rows[0]} for row in score(tmp_path / "in")] == rows


def test_a_dictionary_is_not_repeated_in_every_batch(tmp_path):
    users = pa.array([f"user {n}" for n in range(20_000)])
    path = write(tmp_path / "p.parquet", pa.table({"text": users.dictionary_encode()}))
    file = PostFile(find_files([path])[0], Columns())
    batches = [arrays["text"] for _, arrays in file.columns()]
    assert pa.concat_arrays(batches) == users
    assert sum(batch.nbytes for batch in batches) < 2 * users.nbytes
    assert [post.text for _, post in file.posts_at([range(19_999, 20_000)])] == ["user 19999"]


def test_every_file_of_a_folder_is_scored_or_named(model, tmp_path):
    folder = tmp_path / "in"
    posts = {
        name: TWINS[name] for name in ("p.csv", "part-0.json", "P.JSON.GZ", "p.jsonl.xz", "RS_2027-01.zst")
    }
    quiet = dict.fromkeys(["a.png", "0af3", ".hidden", "_SUCCESS", "night.done"], png())
    for name, content in (posts | quiet | {"README.md": b"Hello"}).items():
        write(folder / name, content)
    write(folder / "p.parquet", POSTS).rename(folder / "20270101_00001_abcde")
    assert "README.md" in saan("score", folder, "-o", tmp_path / "out", "--model", model)
    assert len(read(tmp_path / "out")) == 6 * len(POSTS)

    unread = {
        "b.avro": b"Obj",
        "c.jsonl.tmp": LINES,
        "info.json": b'{"size": 3}',
        "t/_delta_log/0.json": b"{}",
    }
    for name, content in (unread | {"t/part-0.json": LINES}).items():
        write(folder / name, content)
    for output in (tmp_path / "out", tmp_path / "one.parquet"):
        printed = saan("score", folder, "-o", output, "--model", model, "--quiet", code=3)
        record = record_of(output)
        assert len(record["files_unread"] + record["files_broken"]) == len(printed.splitlines()) == 4
        assert all(name in printed for name in ("b.avro", "c.jsonl.tmp", "info.json", "Delta Lake"))
        assert len(read(output)) == 6 * len(POSTS)
    assert "Delta Lake" in saan("evaluate", folder, "--model", model, code=1)


@pytest.mark.parametrize(
    ("marker", "name"), [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_with_removed_files_is_refused_by_name(score, tmp_path, marker, name):
    write(tmp_path / "t/data/0.parquet", POSTS)
    write(tmp_path / "t" / marker, b"{}")
    assert name in score(tmp_path / "t", code=1)


def test_an_object_is_read_in_large_pieces(monkeypatch):
    reads = []

    class Counting(io.BytesIO):
        def read(self, size=-1):
            reads.append(size)
            return super().read(size)

    class Store(fs.FSSpecHandler):
        def open_input_stream(self, path):
            return pa.PythonFile(Counting(LINES * 10_000), "r")

    monkeypatch.setattr(storage, "resolve", lambda location: (fs.PyFileSystem(Store(None)), "p.jsonl"))
    file = InputFile("s3://posts/p.jsonl", "p.jsonl", 10_000 * len(LINES), 0, False, "jsonl")
    assert sum(1 for _ in JsonLines(file)) == 10_000 * len(POSTS)
    assert 0 < len(reads) < 5
