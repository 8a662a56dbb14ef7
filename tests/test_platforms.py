"""A platform's export needs no options, and gives the whole of each post."""

import copy
import json
import re
from datetime import UTC, datetime

import pytest

from making import column, png, read, record_of, saan, write
from saan.content.text import clean_text
from saan.errors import SaanError
from saan.reading.columns import Columns, Roles
from saan.reading.files import find_files
from saan.reading.formats import records
from saan.reading.labelled import read_labelled
from saan.reading.options import ReadOptions
from saan.reading.reader import PostFile
from saan.review.scan import Scan

WHALE, SHUT, STORY = "Whale in the lock", "Bridge shut", "https://news.example/whale"
NOON = "2027-01-15T12:00:00.000Z"
LEFT_OUT = "(File not included. Change data exporting settings to download.)"

TWEET = {"id": "1", "text": WHALE, "attachments": {"media": [{"type": "photo", "url": "a.png"}]}}
VARIANTS = [
    {"content_type": "application/x-mpegURL", "url": "list.m3u8"},
    *({"content_type": "video/mp4", "bit_rate": n * 400_000, "url": f"{n}.mp4"} for n in (1, 5, 2)),
]
IMAGES = {"$type": "app.bsky.embed.images#view", "images": [{"thumb": "small.png", "fullsize": "a.png"}]}
QUOTED = {"value": {"text": WHALE}, "embeds": [IMAGES]}
FACET = {"index": {"byteStart": 6, "byteEnd": 23}, "features": [{"uri": STORY}]}
STATUS = {"content": f"<p>{WHALE}</p>", "media_attachments": [{"type": "image", "url": "a.png"}]}
SUBMISSION = {"title": WHALE, "selftext": "", "preview": {"images": [{"source": {"url": "a.png"}}]}}

# For each platform: a row, its words, its pictures and its links. Each first row also has a time and a reach.
POSTS = {
    "x": [
        (
            TWEET | {"created_at": NOON, "public_metrics": {"impression_count": 7, "like_count": 1}},
            WHALE,
            ["a.png"],
            [],
        ),
        (
            {"text": "RT @a: Whale in…", "referenced_tweets": [TWEET | {"type": "retweeted"}]},
            WHALE,
            ["a.png"],
            [],
        ),
        ({"text": SHUT, "referenced_tweets": [TWEET | {"type": "quoted"}]}, f"{SHUT} {WHALE}", ["a.png"], []),
        ({"text": SHUT, "referenced_tweets": [TWEET | {"type": "replied_to"}]}, SHUT, [], []),
        ({"text": "Whale…", "note_tweet": {"text": WHALE}}, WHALE, [], []),
        (
            {"text": SHUT, "attachments": {"media": [{"preview_image_url": "a.png", "variants": VARIANTS}]}},
            SHUT,
            ["a.png", "2.mp4"],
            [],
        ),
        (
            {"text": "https://t.co/a", "entities": {"urls": [{"expanded_url": STORY, "title": WHALE}]}},
            WHALE,
            [],
            [STORY],
        ),
        (
            {
                "full_text": "RT @a: W…",
                "retweeted_status": {
                    "full_text": WHALE,
                    "extended_entities": {"media": [{"url": "https://t.co/b", "media_url_https": "a.png"}]},
                },
            },
            WHALE,
            ["a.png"],
            [],
        ),
    ],
    "bluesky": [
        (
            {"record": {"text": WHALE, "createdAt": NOON}, "embed": IMAGES, "likeCount": 5, "repostCount": 2},
            WHALE,
            ["a.png"],
            [],
        ),
        ({"record": {"text": SHUT}, "embed": {"record": QUOTED}}, f"{SHUT} {WHALE}", ["a.png"], []),
        (
            {
                "record": {"text": SHUT},
                "embed": {"record": {"record": QUOTED}, "media": {"thumbnail": "b.png"}},
            },
            f"{SHUT} {WHALE}",
            ["b.png", "a.png"],
            [],
        ),
        (
            {"record": {"text": SHUT}, "embed": {"items": [{"fullsize": "a.png"}, {"fullsize": "b.png"}]}},
            SHUT,
            ["a.png", "b.png"],
            [],
        ),
        (
            {"record": {"text": ""}, "embed": {"external": {"uri": STORY, "title": WHALE, "thumb": "a.png"}}},
            WHALE,
            ["a.png"],
            [STORY],
        ),
        ({"record": {"text": "Café news.example/w... shut", "facets": [FACET]}}, "Café shut", [], [STORY]),
    ],
    "mastodon": [
        (STATUS | {"created_at": NOON, "reblogs_count": 7}, WHALE, ["a.png"], []),
        ({"content": "", "reblog": STATUS}, WHALE, ["a.png"], []),
        ({"content": f"<p>{SHUT}</p>", "spoiler_text": "1 <b 2"}, f"1 <b 2 {SHUT}", [], []),
        ({"content": f"<p>{SHUT}</p>", "quote": {"quoted_status": STATUS}}, f"{SHUT} {WHALE}", ["a.png"], []),
        (
            {"content": f'<p><a href="{STORY}">{STORY}</a></p>', "card": {"title": WHALE, "image": "a.png"}},
            WHALE,
            ["a.png"],
            [STORY],
        ),
        (
            {"content": "", "media_attachments": [{"type": "video", "url": "2.mp4", "preview_url": "a.png"}]},
            "",
            ["a.png", "2.mp4"],
            [],
        ),
    ],
    "reddit": [
        (SUBMISSION | {"created_utc": 1_800_014_400, "score": 7}, WHALE, ["a.png"], []),
        ({"title": SHUT, "selftext": f"[{WHALE}]({STORY})"}, f"{SHUT} {WHALE}", [], []),
        ({"title": SHUT, "selftext": "[removed]", "url": STORY}, SHUT, [], [STORY]),
        (
            {
                "title": SHUT,
                "gallery_data": {"items": [{"media_id": "b"}, {"media_id": "a"}]},
                "media_metadata": {name: {"s": {"u": f"{name}.png"}} for name in "ab"},
            },
            SHUT,
            ["b.png", "a.png"],
            [],
        ),
        ({"title": WHALE, "crosspost_parent_list": [SUBMISSION]}, WHALE, ["a.png"], []),
        (SUBMISSION | {"media": {"reddit_video": {"fallback_url": "2.mp4"}}}, WHALE, ["a.png", "2.mp4"], []),
    ],
    "telegram": [
        (
            {
                "text": ["Whale in the ", {"type": "bold", "text": "lo"}, "ck"],
                "photo": "a.png",
                "date_unixtime": "1800014400",
                "reactions": [{"count": 7}],
            },
            WHALE,
            ["a.png"],
            [],
        ),
        ({"text": SHUT, "photo": LEFT_OUT}, SHUT, [], []),
        (
            {"text": SHUT, "file": LEFT_OUT, "thumbnail": "a.png", "mime_type": "video/mp4"},
            SHUT,
            ["a.png"],
            [],
        ),
        (
            {"text": "", "file": "2.mp4", "thumbnail": "a.png", "mime_type": "video/mp4"},
            "",
            ["a.png", "2.mp4"],
            [],
        ),
        ({"text": "", "file": "b.png", "thumbnail": "a.png", "mime_type": "image/png"}, "", ["b.png"], []),
        ({"text": [{"type": "text_link", "text": WHALE, "href": STORY}]}, WHALE, [], [STORY]),
        ({"type": "service", "text": "", "photo": "b.png"}, "", [], []),
    ],
}
# How 0.2.0 read these exports.
COLUMN_OPTIONS = {
    "x": "--image-column attachments.media.url",
    "bluesky": "--id-column uri --text-column record.text --image-column embed.images.fullsize",
    "mastodon": "--text-column content --image-column media_attachments.preview_url",
    "reddit": "--text-column title --image-column preview.images.source.url",
    "telegram": "--image-column photo",
}


def export(folder, platform):
    for seed, name in enumerate(("a.png", "b.png")):
        write(folder / name, png(seed))
    key = "uri" if platform == "bluesky" else "id"
    return write(
        folder / "export.jsonl", [row | {key: str(n)} for n, (row, *_) in enumerate(POSTS[platform])]
    )


def posts_in(path, **columns):
    return list(PostFile(find_files([path])[0], Columns(**columns)).posts())


@pytest.mark.parametrize("platform", POSTS)
def test_an_export_gives_whole_posts(tmp_path, platform):
    posts = posts_in(export(tmp_path, platform))
    found = [(clean_text(post.text), list(post.pictures), list(post.links)) for post in posts]
    assert found == [tuple(expected) for _, *expected in POSTS[platform]]
    assert [post.id for post in posts] == [str(n) for n in range(len(posts))]
    assert (posts[0].time, posts[0].reach) == (datetime(2027, 1, 15, 12, tzinfo=UTC), 7)


@pytest.mark.parametrize("platform", POSTS)
def test_a_scored_export_leads_back_to_its_posts(score, tmp_path, platform):
    path = export(tmp_path, platform)
    rows, scan = score(path, "--max-failed", 0), Scan(tmp_path / "out.parquet")
    assert rows[0]["status"] == "ok"
    for post in posts_in(path):
        assert [found.text for found in scan.with_id(post.id)] == [post.text]
    assert "not shown" not in saan("report", tmp_path / "out.parquet", "-o", tmp_path / "page.html")
    assert f'"platform":"{platform}"' in re.sub(r"\s", "", (tmp_path / "page.html").read_text())

    decision = {"source_file": str(path), "source_row": 0, "platform": platform, "label": "fake"}
    decisions = write(tmp_path / "decisions.jsonl", [decision | {"picture_hash": rows[0]["picture_hash"]}])
    assert [post.pictures for post in read_labelled(decisions, ReadOptions()).posts()] == [(png(0),)]


@pytest.mark.parametrize("platform", POSTS)
def test_named_columns_still_run(score, tmp_path, platform):
    rows = score(export(tmp_path, platform), *COLUMN_OPTIONS[platform].split())
    assert rows[0]["p_fake"] is not None


def test_named_columns_go_before_the_platforms_fields(tmp_path):
    path = write(tmp_path / "p.jsonl", [SUBMISSION | {"selftext": SHUT, "mine": "b.png", "score": 3}])
    [post] = posts_in(path, text="selftext", image="mine", reach="none")
    assert (post.text, post.pictures, post.reach) == (SHUT, ("b.png",), None)
    with pytest.raises(SaanError, match="no column 'text'"):
        posts_in(path, platform="none")
    with pytest.raises(SaanError, match="as an export of mastodon has"):
        posts_in(path, platform="mastodon")


def test_a_page_without_images_is_read_but_a_mistyped_name_is_not(tmp_path):
    page = write(tmp_path / "page.json", [{"posts": [{"uri": "1", "record": {"text": SHUT}}]}])
    assert [post.text for post in posts_in(page, image="embed.images.fullsize")] == [SHUT]
    with pytest.raises(SaanError, match="no column"):
        posts_in(page, image="embed.imagez.fullsize")


@pytest.mark.parametrize("indent", [None, 2])
def test_an_apis_pages_are_read_as_their_posts(tmp_path, indent):
    original = {"id": "1", "text": WHALE, "attachments": {"media_keys": ["3_1"]}}
    x = {
        "data": [{"id": "2", "text": "RT @a: W…", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}],
        "includes": {"tweets": [original], "media": [{"media_key": "3_1", "url": "a.png"}]},
    }
    reddit = {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": SUBMISSION | {"id": "2"}}]}}
    feed = {"feed": [{"post": {"uri": "at://2", "record": {"text": WHALE}, "embed": IMAGES}}]}
    for page in (x, reddit, feed):
        posts = posts_in(write(tmp_path / "pages.json", f"{json.dumps(page, indent=indent)}\n".encode() * 2))
        assert [(post.id[-1], post.text, post.pictures) for post in posts] == [("2", WHALE, ("a.png",))] * 2


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(node[key])


@pytest.mark.parametrize("platform", POSTS)
def test_no_value_of_another_type_breaks_a_reader(platform):
    for row, *_ in copy.deepcopy(POSTS[platform]):
        for node, key in list(places_in(row)):
            sound = node[key]
            for node[key] in (None, True, -1, 1e400, "", "[", "http://[", [], [[1], None], {}, {"text": {}}):
                post = Roles(platform=platform).post(row)
                assert isinstance(post.text, str | None)
                assert all(isinstance(address, str) for address in (*post.pictures, *post.links))
            node[key] = sound


def test_jetstreams_events_name_their_pictures_by_hash(tmp_path):
    record = {"text": WHALE, "embed": {"images": [{"image": {"ref": {"$link": "abc"}}}]}}
    event = {
        "did": "did:example:a",
        "commit": {"collection": "app.bsky.feed.post", "rkey": "1", "record": record},
    }
    [post] = posts_in(write(tmp_path / "events.jsonl", [event]))
    assert (post.id, post.text) == ("at://did:example:a/app.bsky.feed.post/1", WHALE)
    assert post.pictures[0].endswith("/did:example:a/abc@jpeg")


def test_a_dump_is_scored_before_it_is_read_whole(score, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_FIRST_ROWS", 2)
    rows = [{"id": str(n), "title": SHUT, "selftext": ""} for n in range(4)] + [SUBMISSION | {"late": 1}]
    write(tmp_path / "a.png", png())
    file = PostFile(find_files([write(tmp_path / "dump.jsonl", rows)])[0], Columns())
    assert (next(file.posts()).text, file.is_surveyed) == (SHUT, False)
    scored = score(tmp_path / "dump.jsonl")
    assert column(scored, "status") == ["text_only"] * 4 + ["ok"]
    assert (scored[-1]["late"], record_of(tmp_path / "out.parquet")["rows_resumed"]) == (1, 0)


def test_a_retry_reads_the_export_as_it_was_scored(model, tmp_path):
    write(tmp_path / "in/posts.jsonl", [STATUS | {"id": "1"}])
    command = ("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model, "--max-failed", 1)
    saan(*command)
    assert column(read(tmp_path / "out"), "status") == ["failed"]
    write(tmp_path / "in/a.png", png())
    saan(*command, "--platform", "reddit")
    assert column(read(tmp_path / "out"), "status") == ["ok"]


def test_every_named_text_and_picture_column_counts(score, tmp_path):
    options = ("--text-column", "head", "--text-column", "body", "--image-column", "a", "--image-column", "b")
    [row] = score([{"id": "1", "head": WHALE, "body": SHUT, "a": png(0), "b": png(1)}], *options)
    assert not row.keys() & {"a", "b"}
    assert [post.text for post in Scan(tmp_path / "out.parquet").with_id("1")] == [f"{WHALE}\n{SHUT}"]
    assert "not shown" not in saan("report", tmp_path / "out.parquet", "-o", tmp_path / "page.html")
    [twin] = score([{"text": f"{WHALE} {SHUT}", "image": [png(0), png(1)]}])
    assert (row["p_fake"], row["picture_hashes"]) == (twin["p_fake"], twin["picture_hashes"])


def test_a_reach_or_a_time_that_is_not_understood_is_counted(score, tmp_path):
    views = [
        "1200000",
        "1,200,000",
        "1.200.000",
        "12,00,000",
        "1 200 000",
        "1.2M",
        "1,2E+06",
        "120万",
        "many",
        "",
    ]
    rows = [
        {"text": SHUT, "views": spelt, "at": "03/04/2027" if spelt == "many" else NOON} for spelt in views
    ]
    path = write(tmp_path / "p.jsonl", rows)
    assert [post.reach for post in posts_in(path, reach="views")] == [1_200_000] * 8 + [None] * 2
    score(path, "--reach-column", "views", "--time-column", "at")
    assert record_of(tmp_path / "out.parquet")["values_unread"] == {"views": 1, "at": 1}


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["21/04/2027 08:30"], "2027-04-03"),
        (["3/21/2027 8:30 AM"], "2027-03-04"),
        (["05/04/2027"] * 100 + ["13/04/2027"], "2027-04-03"),
        (["21/04/2027", "4/21/2027"], None),
        (["05/04/2027", "99/99/2027", "2027-04-21", "21.04.2027"], None),
    ],
)
def test_a_columns_other_dates_show_whether_the_day_comes_first(score, tmp_path, others, expected):
    lines = ["text,time", *(f"{SHUT},{spelt}" for spelt in ("03/04/2027", *others))]
    path = write(tmp_path / "p.csv", "\n".join(lines).encode())
    first = posts_in(path)[0].time
    assert (first and first.date().isoformat()) == expected
    score(path, "--no-stories")
    assert bool(record_of(tmp_path / "out.parquet")["values_unread"]) == (expected is None)


def test_a_service_message_is_skipped_and_never_queued(score, tmp_path):
    rows = score(export(tmp_path, "telegram"), "--audit-share", 1)
    assert [rows[-1][name] for name in ("status", "error", "needs_review")] == ["skipped", None, False]
    assert record_of(tmp_path / "out.parquet")["status"]["failed"] == 0
    assert "skipped" in saan("explain", tmp_path / "out.parquet", rows[-1]["id"])


def test_a_cut_retweet_joins_the_one_whole_text_that_starts_so(score):
    start = "The harbour office has confirmed tonight that a whale the size of a bus is stuck"
    other = start.replace("whale", "squid")
    texts = [
        f"{start} in the lock https://t.co/a",
        f"RT @a: {start} in th…",
        f"RT @b: {start} in the lock htt…",
        f"{start}… https://t.co/b",
        f"{start.replace('bus', 'car')}…",
        f"{start.replace('bus', 'car')} in the lock",
        *(f"{other} {end}" for end in ("in the lock", "nowhere at all")),
        f"RT @a: {other} …",
    ]
    groups = column(score([{"text": text} for text in texts]), "repost_group")
    assert len(set(groups[:4])) == 1
    assert len(set(groups[3:])) == 6
