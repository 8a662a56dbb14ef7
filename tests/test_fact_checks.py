"""Fact checks as they are published, and tables for a bank."""

import gzip
import json
import os
import re
import tomllib
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

import pytest

from making import ROOT, saan, write
from saan.content.pictures.access import PictureAccess
from saan.errors import SaanError
from saan.reading import fact_checks
from saan.reading.fact_checks import read_checked
from saan.reading.options import LabelValues, ReadOptions
from saan.reading.posts import Check
from saan.reading.ratings import verdict_of
from saan.reading.times import as_time

WATER = "The city's tap water has been poisoned, and residents must not drink it."
HASH = "0f" * 32


def review(claim, rating, url="https://example.com/check"):
    rated = {"@type": "Rating", "ratingValue": 1, "bestRating": 5, "alternateName": rating}
    return {"@type": "ClaimReview", "claimReviewed": claim, "reviewRating": rated, "url": url}


def checked(path, content, **told):
    return list(read_checked(write(path, content), ReadOptions(labels=LabelValues(**told))).posts())


@pytest.mark.slow
def test_a_fact_check_that_is_rated_again_leaves_the_bank(model, tmp_path):
    def add(rating):
        (tmp_path / "check.jsonld").write_text(json.dumps(review(WATER, rating)))
        return saan("bank", "add", tmp_path / "bank", tmp_path / "check.jsonld", "--model", model)

    add("False")
    assert json.loads(saan("bank", "list", tmp_path / "bank"))["url"] == "https://example.com/check"
    assert "no longer labelled" in add("Unproven")
    assert "not plainly labelled fake or real: 1" in add("Unproven")
    assert saan("bank", "list", tmp_path / "bank") == ""


TWO = [review("One false claim", "FALSE"), review("One true claim", "True.")]
FEED = {"@type": "DataFeed", "dataFeedElement": [{"item": None}, *({"item": [one]} for one in TWO)]}
API = [
    {"text": one["claimReviewed"], "claimReview": [{"url": one["url"], "textualRating": rating}]}
    for one, rating in zip(TWO, ("Pants on Fire!", "Verdadero"), strict=True)
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", json.dumps(TWO, indent=2).encode("utf-8-sig")),
        ("lines.jsonl", "\r\n".join(map(json.dumps, TWO)).encode()),
        ("page.json", json.dumps({"@graph": [{"@type": "WebPage"}, *TWO]}).encode()),
        ("feed.json.gz", gzip.compress(json.dumps(FEED).encode(), mtime=0)),
        ("api.json", json.dumps({"claims": API}).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_published_shape_gives_the_same_claims(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    for location in (tmp_path / name, tmp_path):
        posts = list(read_checked(location, ReadOptions()).posts())
        assert [(p.text, p.label) for p in posts] == [("One false claim", "fake"), ("One true claim", "real")]
        assert {post.url for post in posts} == {"https://example.com/check"}
        assert posts[0].id != posts[1].id


RATINGS = {
    "fake": [
        *(
            "FALSE ",
            "pantsonfire",
            "Altered",
            "Altered photo/video",
            "Miscaptioned",
            "YANLIŞ",
            "yanlis",
            "FAŁSZ",
        ),
        *("نادرست", "फ़ेक", "錯誤", "#Fake", "❌ Faux", "Es falso", "The claim is false", "Our rating: False"),
        *("False. It runs on mains power.", "Falsch - das Foto ist alt", "錯誤，照片是合成的"),
    ],
    "misleading": [
        *("Mostly False", "mostly-false", "Half true", "Missing Context", "ENGAÑOSO", "Enganoso", "مُضلّل"),
        *("گمراه کننده", "This is misleading. The figure is for 2019.", "Partly false: it was two, not ten"),
    ],
    "real": ["True", "DOĞRU", "Correct. The office confirms it.", "Verdadeiro"],
    None: [
        *("Not false", "False?", "Mostly true", "True, but misleading", "Verdadeiro, mas...", "True/False"),
        *(
            "True. However, the link is unproven",
            "Fake accounts shared it first",
            "Satire",
            "Unproven",
            None,
            1,
        ),
    ],
}


@pytest.mark.parametrize("label", RATINGS)
def test_plain_ratings_are_understood_and_no_other_is_guessed(tmp_path, label):
    checks = [review(f"{WATER} {number}", rating) for number, rating in enumerate(RATINGS[label])]
    posts = checked(tmp_path / "checks.json", checks)
    assert [post.check.rating for post in posts if post.label != label] == []
    assert len(posts) == len(checks)


def test_no_rating_has_two_meanings():
    for language in tomllib.loads((ROOT / "models/saan/reading/ratings.toml").read_text()).values():
        for label, ratings in language.items():
            assert [rating for rating in ratings.split(",") if verdict_of(rating) != label] == []


def test_a_corrected_check_counts_wherever_the_feed_lists_it(tmp_path):
    items = [
        {"dateCreated": f"2027-01-0{day}T09:00:00Z", "item": [review(WATER, rating)]}
        for day, rating in ((2, "False"), (1, "True"))
    ]
    for order in (items, items[::-1]):
        assert [post.label for post in checked(tmp_path / "feed.json", [{"dataFeedElement": order}])] == [
            "fake"
        ]


def test_the_pages_that_made_a_claim_are_its_links(tmp_path):
    pages = ["https://hoax.example/water", "https://hoax.example/", "https://www.example.com/check"]
    markup = review(WATER, "False") | {"itemReviewed": {"appearance": [{"url": page} for page in pages]}}
    assert checked(tmp_path / "check.json", [markup])[0].links == (pages[0],)


def test_the_user_may_say_what_a_rating_means(tmp_path):
    checks = write(
        tmp_path / "checks.json", [review(WATER + r, r) for r in ("Mostly False", "Satire", "False")]
    )
    posts = read_checked(checks, ReadOptions(labels=LabelValues(fake=("mostly false",)))).posts()
    assert [post.label for post in posts] == ["fake", None, "fake"]


def test_a_cut_off_file_of_fact_checks_is_refused(tmp_path):
    broken = write(tmp_path / "broken.json", json.dumps(TWO).encode()[:-9])
    assert "cut off" in saan("bank", "add", tmp_path / "bank", broken, code=1)
    assert not (tmp_path / "bank").exists()


def test_a_published_check_says_who_rated_it_and_when(tmp_path):
    markup = review(WATER, "False") | {
        "datePublished": "2027-01-01",
        "name": "No",
        "author": [{"name": "Desk"}],
    }
    answer = {"textualRating": "False", "reviewDate": "2027-01-01T23:59:59Z", "title": "No"}
    api = {"text": WATER, "claimReview": [answer | {"publisher": {"name": "Desk"}}]}
    expected = Check("published", datetime(2027, 1, 1, 23, 59, 59, tzinfo=UTC), "Desk", "No", "False")
    assert [post.check for post in checked(tmp_path / "checks.json", [markup, api])] == [expected] * 2


def test_a_table_is_read_as_people_type_it(tmp_path):
    table = "text,label,date\nOne,Fake.,03/04/2027\nTwo,ｆａｋｅ,21/04/2027\nThree,Tre\u0300s,\n"
    path = write(tmp_path / "checks.csv", table.encode())
    posts = list(read_checked(path, ReadOptions(labels=LabelValues(real=("très",)))).posts())
    assert [post.label for post in posts] == ["fake", "fake", "real"]
    assert posts[0].check.date.month == 4


def test_a_table_tells_a_teams_own_labels_from_published_ratings(tmp_path):
    table = f"""id,label,text,url,link,pdq,date,publisher,title,rating
a,fake,Ours,,https://example.com/a https://example.com/b,,03/04/2027,,,
b,misleading,Theirs,https://example.com/check,,,2027-01-01T10:00:00+00:00,Desk,Not quite,Mostly False
c,real,,,,"[""{HASH}""]",,,,
d,Pants on Fire!,Rated,,,,,,,
e,Unproven,Open,,,,,,,
"""
    posts = checked(tmp_path / "checks.csv", table.encode())
    assert [post.label for post in posts] == ["fake", "misleading", "real", "fake", None]
    assert [post.check.origin for post in posts] == ["row", "published", "row", "published", "published"]
    assert (posts[0].links, posts[0].check.date) == (("https://example.com/a", "https://example.com/b"), None)
    assert posts[1].check == Check(
        "published", datetime(2027, 1, 1, 10, tzinfo=UTC), "Desk", "Not quite", "Mostly False"
    )
    assert (posts[2].pdq, posts[3].check.rating) == ((HASH,), "Pants on Fire!")


def test_hashes_or_links_alone_are_enough(tmp_path):
    [hashed] = checked(tmp_path / "hashes.csv", f"pdq\n{HASH}\n".encode())
    [linked] = checked(tmp_path / "links.jsonl", [{"link": ["https://example.com/a"], "label": "real"}])
    assert (hashed.pdq, hashed.label) == ((HASH,), "fake")
    assert (linked.links, linked.label) == (("https://example.com/a",), "real")


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False)])
def test_a_column_of_yes_and_no_must_be_explained(tmp_path, yes, no):
    rows = [{"text": WATER, "label": label} for label in (yes, no)]
    with pytest.raises(SaanError, match="--fake-value"):
        checked(tmp_path / "flags.jsonl", rows)
    posts = checked(tmp_path / "flags.jsonl", rows, fake=(str(yes),))
    assert [(post.label, post.check.origin) for post in posts] == [("fake", "row"), ("real", "row")]


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        *((spelt, "2027-01-13 00:00") for spelt in ("13/01/2027", "1/13/2027", "Jan 13, 2027", 20270113)),
        *((count, "2027-01-15 08:00") for count in (1_800_000_000, "1800000000.0", 1_800_000_000_000)),
        *((spelt, "2027-01-02 00:00") for spelt in ("2027/01/02", "02.01.2027")),
        ("Wed Jan 13 10:30:00 +0100 2027", "2027-01-13 09:30"),
        ("2027-01-13T10:30:00-02:00", "2027-01-13 12:30"),
        *(
            (spelt, None)
            for spelt in ("03/04/2027", "May 2027", "10:30", "13 Jan 2027 10:30 IST", 7, None, "")
        ),
    ],
)
def test_a_time_is_read_only_if_it_has_one_meaning(spelt, expected):
    assert as_time(spelt) == (expected and datetime.fromisoformat(expected).replace(tzinfo=UTC))


@pytest.fixture
def feed_site(serve, monkeypatch):
    """Serves the bodies that a test puts into the dict, by path."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    bodies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = bodies.get(self.path.partition("?")[0])
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    return serve(Handler), bodies


def data_feed(reviews):
    return json.dumps({"@type": "DataFeed", "dataFeedElement": [{"item": [one]} for one in reviews]}).encode()


@pytest.mark.slow
def test_a_nightly_feed_adds_what_is_new_from_the_chosen_publishers(feed_site, model, tmp_path):
    url, bodies = feed_site
    reviews = [
        review(WATER, "False. It is safe.", "https://www.desk.example/water"),
        review("The bridge was shut for a week", "Mostly false", "https://fr.desk.example/bridge"),
        review("The mayor owns a submarine", "Unproven", "https://desk.example/mayor"),
        review(WATER, "True", "https://notdesk.example/ad") | {"author": {"name": "desk.example"}},
    ]

    def add():
        bodies["/data.json"] = data_feed(reviews)
        options = ("--publisher", "desk.example", "--allow-private-urls", "--model", model)
        return saan("bank", "add", tmp_path / "bank", f"{url}/data.json", *options)

    printed = add()
    assert re.search(r"desk.example\W+2\W.*notdesk.example\W+1\W.*Unproven\W+1\W", printed, re.DOTALL)
    assert "new claims 2" in printed
    assert "new claims" not in add()
    reviews.insert(0, review("The ferry flew over the harbour", "Altered", "https://desk.example/ferry"))
    assert "new claims 1" in add()
    entries = map(json.loads, saan("bank", "list", tmp_path / "bank").splitlines())
    assert sorted(entry["label"] for entry in entries) == ["fake", "fake", "misleading"]


def test_a_feed_is_downloaded_under_the_guards_of_pictures(feed_site, tmp_path, monkeypatch):
    url, bodies = feed_site
    bodies |= {"/a.json.gz": gzip.compress(data_feed(TWO)), "/table": b"text,image,label\na,/a.png,fake\n"}
    allowed = ReadOptions(pictures=PictureAccess(allow_private_urls=True))
    assert read_checked(f"{url}/a.json.gz?key=secret", allowed).count == 2

    def refusal(path, options=allowed):
        with pytest.raises(SaanError) as raised:
            read_checked(f"{url}{path}?key=secret", options)
        assert "secret" not in str(raised.value)
        return str(raised.value)

    assert "--allow-private-urls" in refusal("/a.json.gz", ReadOptions())
    assert "HTTP 404" in refusal("/gone")
    assert "not a ClaimReview feed" in refusal("/table")
    monkeypatch.setattr(fact_checks, "MAX_FEED_BYTES", len(bodies["/a.json.gz"]))
    assert "longer than" in refusal("/a.json.gz")
    monkeypatch.setattr(fact_checks, "MAX_FEED_BYTES", 10)
    assert "too large" in refusal("/a.json.gz")


@pytest.mark.parametrize("content", [b"{}", b"[]", b'{"claims": []}', data_feed([])])
def test_an_answer_without_checks_is_no_error(model, tmp_path, content):
    answer = write(tmp_path / "answer.json", content)
    assert "nothing to add" in saan("bank", "add", tmp_path / "bank", answer, "--model", model)


def test_a_table_of_checks_may_name_its_columns_as_published(tmp_path):
    table = f'claimReview_claimReviewed,claimReview_url,rating_alternateName\n"{WATER}",https://a.example/1,False\n'
    [post] = checked(tmp_path / "checks.csv", table.encode())
    assert (post.text, post.label, post.url) == (WATER, "fake", "https://a.example/1")
    [post] = checked(tmp_path / "checks.jsonl", [{"Claim": WATER, "Verdict": "True"}])
    assert (post.text, post.label) == (WATER, "real")


def test_a_bare_list_of_hashes_loses_none(tmp_path):
    posts = checked(tmp_path / "hashes.txt", f"{HASH}\n{HASH[::-1]}\n".encode())
    assert [post.pdq for post in posts] == [(HASH,), (HASH[::-1],)]
