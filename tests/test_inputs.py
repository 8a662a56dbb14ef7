"""Files as users really bring them."""

import base64
import gzip
import json
import os
from dataclasses import replace
from pathlib import Path

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moto.server import ThreadedMotoServer

from making import aged, column, png, read, saan, write
from saan.queueing.results import SCORE_SCHEMA
from saan.reading.files import find_files
from saan.reading.formats import records
from saan.scanning.output.destination import read_provenance
from saan.uris import without_secrets

URI = "data:image/png;base64," + base64.b64encode(png()).decode()
CLEAN = '{"id": 1, "text": "café one"}\n{"id": 2, "text": "two 二"}\n'


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([1234567890123456789, None, 1234567890123456789], None),
        (["007", "007", None], None),
        ([9999999999999999999, 1], ["9999999999999999999", "1"]),
        ([1234567890123456789, "007", 1.5], ["1234567890123456789", "007", "1.5"]),
        ([1234567890123456789, 0.5], ["1234567890123456789", "0.5"]),
    ],
)
def test_ids_survive_digit_for_digit(score, ids, expected):
    assert column(score([{"id": i, "text": "a"} for i in ids], name="p.jsonl"), "id") == (expected or ids)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.jsonl", CLEAN.encode("utf-8-sig")),
        ("p.jsonl", CLEAN.encode("utf-16")),
        ("p.jsonl", CLEAN.replace("\n", "\r\n").encode()),
        ("p.jsonl", CLEAN.replace("\n", "\n \n\n").encode()),
        ("p.jsonl", CLEAN.rstrip().encode()),
        ("p.jsonl", CLEAN.replace(",", "," + " " * 5_000_000).encode()),
        ("P.NDJSON", CLEAN.encode()),
        ("p.jsonl.gz", gzip.compress(CLEAN.encode())),
    ],
    ids=range(8),
)
def test_jsonl_as_saved_equals_the_clean_file(score, name, content):
    assert score(content, name=name) == score(CLEAN.encode(), name="clean.jsonl")


def test_fields_that_change_or_come_late_are_passed_through(score):
    rows = [{"text": "a", "image": None, "n": 1, "user": {"a": 1}, "tags": [], "e": {}}] * 600
    last = score(
        [*rows, {"text": "a", "n": {"x": [1]}, "user": {"b": "c"}, "tags": ["t"], "late": True}],
        name="p.jsonl",
    )
    assert [last[0][k] for k in ("n", "user", "tags", "e", "late")] == [
        "1",
        {"a": 1, "b": None},
        [],
        "{}",
        None,
    ]
    assert [last[-1][k] for k in ("n", "user", "tags", "late")] == [
        '{"x": [1]}',
        {"a": None, "b": "c"},
        ["t"],
        True,
    ]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (b'{"text": "cut', "line is not JSON: line 3"),
        (b"[1]", "line is not a JSON object: line 3"),
        (b'{"text": "caf\xe9"}', "line is not UTF-8: line 3"),
        (b'{"a":' + b"[" * 100_000, "line is nested too deeply: line 3"),
        (b'{"a":' + b"[" * 150 + b"]" * 150 + b"}", "line is nested too deeply: line 3"),
        (b'{"text": "' + b"x" * 300_000 + b'"}', "line is too long: line 3"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_one_failed_row(score, monkeypatch, line, error):
    monkeypatch.setattr(records, "MAX_LINE_CHARACTERS", 200_000)
    rows = score(b'{"text": "a"}\n\n' + line + b'\n{"text": "b"}\n', name="p.jsonl")
    assert column(rows, "status") == ["text_only", "failed", "text_only"]
    assert rows[1]["error"].startswith(error)
    assert rows[1]["p_fake"] is rows[1]["predicted_label"] is None


def test_columns_are_found_or_asked_for(score):
    assert score([{" Text ": "a", "IMAGE": png()}])[0]["status"] == "ok"
    assert "'text', 'Text'" in score([{"text": "a", "Text": "b"}], code=1)
    message = score([{"text": "a", "photo": png()}], code=1)
    assert "'photo'" in message
    assert "--image-column" in message
    assert score([{"text": "a", "photo": png()}], "--image-column", "photo")[0]["status"] == "ok"
    assert score([{"text": "a", "photo": "b"}], "--image-column", "none")[0]["status"] == "text_only"


def test_columns_named_like_ours_are_kept(score, tmp_path):
    first = score([{"text": "a", "image": None, "Status": "mine", "input_status": "too"}])
    assert (first[0]["input_input_Status"], first[0]["input_status"]) == ("mine", "too")
    again = score((tmp_path / "out.parquet").rename(tmp_path / "again.parquet"))
    assert again[0]["input_p_fake"] == again[0]["p_fake"] == first[0]["p_fake"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("p.jsonl", b""), ("p.jsonl", b"\n\n"), ("p.parquet", pa.table({"x": pa.array([], pa.int8())}))],
)
def test_no_rows_give_the_full_schema(score, tmp_path, name, content):
    assert score(content, name=name) == []
    assert pq.read_schema(tmp_path / "out.parquet").names[-len(SCORE_SCHEMA) :] == SCORE_SCHEMA.names


def test_strange_texts_are_scored(score):
    texts = ["half \ud83d", "a\x00\x1b[2Jb", "نص עברית 中文", "long " * 500_000, "[SEP] <|endoftext|> x"]
    rows = score([{"text": text} for text in texts], name="p.jsonl")
    assert set(column(rows, "status")) == {"text_only"}
    assert column(rows, "text") == ["half \ufffd", *texts[1:]]


def test_status_says_what_the_post_had(score):
    rows = score([{"text": t, "image": i} for t in ("a", " ") for i in (png(), None)])
    assert column(rows, "status") == ["ok", "text_only", "image_only", "failed"]
    assert [row["similarity"] is not None for row in rows] == [True, False, False, False]


def test_every_form_of_a_picture_scores_alike_and_no_bytes_come_out(score, tmp_path):
    (tmp_path / "sub").mkdir()
    (file := tmp_path / "sub" / "a.jpg").write_bytes(png())
    [expected] = score([{"text": "a", "image": png()}])
    assert "image" not in expected
    paths = ["sub/a.jpg", "sub\\a.jpg", str(file), file.as_uri()]
    kept = [(path, path) for path in paths] + [
        (URI, None),
        ({"bytes": png(), "path": "gone.png"}, {"path": "gone.png"}),
        ({"bytes": None, "path": "sub/a.jpg"}, {"path": "sub/a.jpg"}),
        (["", URI, "other.png"], ["", None, "other.png"]),
        ([{"bytes": png(), "path": "x"}], [{"path": "x"}]),
    ]
    for value, passed in kept:
        [row] = score([{"text": "a", "image": value}])
        assert (row["p_fake"], row["image"]) == (expected["p_fake"], passed)
    rows = score(
        [{"text": "a", "image": v} for v in (URI, {"bytes": URI.split(",")[1]}, paths)], name="p.jsonl"
    )
    assert column(rows, "p_fake") == [expected["p_fake"]] * 3
    assert "base64" not in str(rows)


def test_an_unreadable_picture_fails_the_post(score, tmp_path):
    (tmp_path / "cut.png").write_bytes(png()[:90])
    (tmp_path / "page.jpg").write_text("<!DOCTYPE html><title>404</title>")
    os.mkfifo(tmp_path / "pipe.jpg")
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(2**33)
    reasons = {
        "cut.png": "cut off",
        "page.jpg": "web page",
        "gone.jpg": "missing",
        "pipe.jpg": "not a regular file",
        "huge.jpg": "too large",
        "a\0b": "not valid",
        "http://127.0.0.1/a.jpg": "--fetch-urls",
    }
    for row, reason in zip(
        score([{"text": "a", "image": name} for name in reasons]), reasons.values(), strict=True
    ):
        assert (row["status"], row["p_fake"]) == ("failed", None)
        assert reason in row["error"]


def test_image_root_sets_the_base_and_confines(score, tmp_path):
    (root := tmp_path / "root").mkdir()
    for path in (root / "in.png", tmp_path / "out.png"):
        path.write_bytes(png())
    (root / "link.png").symlink_to(tmp_path / "out.png")
    names = ["in.png", str(root / "in.png"), "../out.png", str(tmp_path / "out.png"), "link.png"]
    rows = score([{"image": name} for name in names], "--image-root", root)
    assert column(rows, "status") == ["image_only"] * 2 + ["failed"] * 3
    assert all("outside" in row["error"] for row in rows[2:])


def test_a_partitioned_folder_of_unlike_parts_keeps_its_order_and_columns(score, tmp_path):
    write(tmp_path / "in/day=1/part-2.parquet", [{"id": 2**60 + 1, "text": "a", "image": png()}])
    write(tmp_path / "in/day=1/part-10.jsonl", [{"id": 0.5, "text": "b"}])
    write(tmp_path / "in/day=2/part-1.jsonl", [{"id": "x", "text": "c"}, {"text": "d"}])
    write(tmp_path / "in/_temporary/part-1.jsonl", [{"text": "no"}])
    rows = score(tmp_path / "in")
    assert [(r["id"], r["day"]) for r in rows] == [
        (str(2**60 + 1), "1"),
        ("0.5", "1"),
        ("x", "2"),
        (None, "2"),
    ]
    (tmp_path / "out.parquet").unlink()
    assert column(score(tmp_path / "in", "--limit", 3), "text") == ["a", "b", "c"]


def test_an_object_store_is_read_like_a_folder(score, tmp_path, monkeypatch, model):
    for name, value in {
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        address = f"127.0.0.1:{server.get_host_and_port()[1]}"
        store = boto3.client("s3", endpoint_url=f"http://{address}", region_name="us-east-1")
        store.create_bucket(Bucket="posts")
        (tmp_path / "a.png").write_bytes(png())
        files = [write(tmp_path / n, [{"text": n, "image": "a.png"}]) for n in ("1 a.parquet", "2.jsonl")]
        expected = [row["p_fake"] for file in files for row in score(file)]
        for file in (*files, tmp_path / "a.png"):
            store.upload_file(str(file), "posts", f"in/{file.name}")
        rows = score(f"s3://a:hu/sh+hush@posts/in?scheme=http&region=us-east-1&endpoint_override={address}")
        [source, _] = read_provenance(tmp_path / "out.parquet").sources
        [file] = find_files([source.location])
        assert (file.location.rpartition("=")[2], file.size) == (address, files[0].stat().st_size)
        # As MinIO lists it.
        assert not replace(file, modified_ns=file.modified_ns + 999_000_000).has_changed()
        assert replace(file, modified_ns=file.modified_ns - 10**9).has_changed()
    finally:
        server.stop()
    assert column(rows, "p_fake") == pytest.approx(expected)
    assert "hush" not in (tmp_path / "out.run.json").read_text() + str(
        pq.read_schema(tmp_path / "out.parquet").metadata
    )


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("s3://KEY:12/c+d@bucket/a@b.csv", "s3://bucket/a@b.csv"),
        ("s3://bucket/a@b.csv", "s3://bucket/a@b.csv"),
        ("s3://b/a?token=x&endpoint_override=u:hush@store:9000", "s3://b/a?endpoint_override=store:9000"),
        ("abfs://box@account.example/a?sv=1&sig=hush", "abfs://box@account.example/a"),
        ("abfs://box:ab/cd==@account.example/a", "abfs://account.example/a"),
        ("hdfs://host:8020/a@b", "hdfs://host:8020/a@b"),
        ("https://token@host/a", "https://host/a"),
    ],
)
def test_a_uri_is_shown_with_its_address_and_without_its_secrets(uri, shown):
    assert without_secrets(uri) == without_secrets(shown) == shown


def test_a_uri_that_cannot_be_opened_shows_no_secret(score):
    assert "hush" not in score("nothing://key:hush/hush@bucket/a b?sig=hush", code=1)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=6,
)
posts = st.fixed_dictionaries(
    {
        "id": st.none() | st.integers(0, 10**20) | st.text(max_size=5),
        "text": st.text() | values,
        "image": st.just(URI) | values,
    },
    optional={"extra": values},
)
broken_lines = st.binary(max_size=20).map(lambda junk: b"{broken" + junk.translate(None, b"\r\n"))


@settings(max_examples=40)
@given(lines=st.lists(posts | broken_lines, max_size=8))
def test_rows_in_equal_rows_out(score, lines):
    lines = [{"id": 0, "text": "a", "image": URI}, *lines]
    content = b"\n".join(line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
    rows = score(content, name="p.jsonl")
    assert [str(row["id"]) for row in rows] == [
        str(line["id"] if isinstance(line, dict) else None) for line in lines
    ]
    assert all((row["status"] == "failed") == (row["p_fake"] is None) == bool(row["error"]) for row in rows)


def test_the_default_output_lies_beside_the_input(model, tmp_path):
    posts = aged(write(tmp_path / "posts.jsonl.gz", gzip.compress(CLEAN.encode())))
    assert "Precision" in saan("score", posts, "--model", model)
    assert len(read(Path(tmp_path, "posts.scored.parquet"))) == 2
