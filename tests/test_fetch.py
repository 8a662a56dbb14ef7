"""Picture URLs, against servers on loopback only."""

import os
import socket
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version

import pytest

from making import column, png
from saan.content.pictures import addresses, sizes

ALLOW = ("--fetch-urls", "--allow-private-urls")


@pytest.fixture
def site(serve, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    hits, times = Counter(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hits[self.path] += 1
            hits[self.headers["User-Agent"]] += "agent" in self.path
            times.append(time.monotonic())
            status, headers = {
                **{f"/dead/{n}.png": (302, {"Location": "/removed.png"}) for n in range(40)},
                "/moved": (302, {"Location": "/a.png"}),
                "/signed": (302, {"Location": "/b%2Fc?sig=%2F%3D"}),
                "http://pictures.example/inward": (
                    302,
                    {"Location": f"http://127.0.0.1:{self.server.server_port}/a"},
                ),
                "/loop": (302, {"Location": "/loop"}),
                "/file": (302, {"Location": "file:///a.png"}),
                "/inward": (302, {"Location": f"http://127.0.0.2:{self.server.server_port}/a.png"}),
                "/gone": (404, {}),
                "/busy": (429, {"Retry-After": "1"}) if hits[self.path] == 1 else (200, {}),
                "/later": (503, {"Retry-After": "3600"}),
            }.get(self.path, (200, {}))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(OSError):
                for _ in range(100 if self.path == "/drip" else 0):
                    self.wfile.write(b"x")
                    time.sleep(0.1)
                self.wfile.write(
                    b"x" * 200_000 if self.path == "/huge" else png(int(self.path == "/removed.png"))
                )

        def log_message(self, *_):
            pass

    return serve(Handler), hits, times


def test_nothing_is_fetched_unless_asked_for_and_allowed(score, site):
    url, hits, _ = site
    rows = [{"image": f"{host}/a.png"} for host in (url, url.replace("127.0.0.1", "localhost"))]
    assert all("--fetch-urls" in row["error"] for row in score(rows))
    assert all("--allow-private-urls" in row["error"] for row in score(rows, "--fetch-urls"))
    assert not hits


def test_fetched_pictures_score_as_their_bytes(score, site):
    url, hits, _ = site
    rows = score([{"image": url + path} for path in ("/b.png", "/b.png", "/moved")], *ALLOW)
    assert column(rows, "p_fake") == column(score([{"image": png()}]), "p_fake") * 3
    assert hits["/b.png"] == 1


def test_retries_honour_retry_after(score, site):
    url, _, times = site
    assert score([{"image": f"{url}/busy"}], *ALLOW)[0]["status"] == "image_only"
    assert times[1] - times[0] >= 1


def test_bad_answers_fail_their_rows(score, site, monkeypatch):
    url, hits, _ = site
    monkeypatch.setattr(sizes, "MAX_PICTURE_BYTES", 100_000)
    reasons = {
        "/gone": "404",
        "/later": "503",
        "/drip": "timed out",
        "/huge": "too large",
        "/loop": "followed",
        "/file": "followed",
    }
    rows = score([{"image": url + path} for path in reasons], *ALLOW, "--fetch-seconds", 1.5)
    assert [reason in row["error"] for reason, row in zip(reasons.values(), rows, strict=True)] == [True] * 6
    assert hits["/gone"] == hits["/later"] == 1


def test_a_redirect_is_checked_too(score, site, monkeypatch):
    url, hits, _ = site
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    assert "private address" in score([{"image": f"{url}/inward"}], "--fetch-urls")[0]["error"]
    assert +hits == {"/inward": 1}


def test_addresses_are_judged_without_connecting():
    private = "10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fc00::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(addresses.is_public, f"{private} {wrapped}".split()))
    assert all(map(addresses.is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


def test_the_server_gets_the_address_that_was_meant(score, site):
    url, hits, _ = site
    meant = {
        "/a%2Fb%7e.png?sig=x%2Fy%3A%3D+z&copy=1": "/a%2Fb%7e.png?sig=x%2Fy%3A%3D+z&copy=1",
        "/a.png?w=1&amp;s=2#top": "/a.png?w=1&s=2",
        "/caf\u00e9 1.png": "/caf%C3%A9%201.png",
        "/signed": "/b%2Fc?sig=%2F%3D",
    }
    assert set(column(score([{"image": url + path} for path in meant], *ALLOW), "status")) == {"image_only"}
    assert set(+hits) == {"/signed", *meant.values()}


def test_downloads_name_the_version_or_what_the_user_says(score, site):
    url, hits, _ = site
    for options in ([], ["--user-agent", "desk/2"]):
        score([{"image": f"{url}/agent"}], *ALLOW, *options)
    assert hits == {"/agent": 2, f"saan/{version('saan')}": 1, "desk/2": 1}


def test_a_proxy_is_used_and_private_targets_are_still_refused(score, site, monkeypatch):
    """The site is also the proxy, and no name but localhost has an address."""
    url, hits, _ = site
    look_up = socket.getaddrinfo

    def local_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
    monkeypatch.setenv("HTTP_PROXY", url)
    public = ["http://pictures.example/a.png", "http://pictures.example/inward"]
    private = [f"{url}/a", url.replace("127.0.0.1", "localhost"), "http://wiki/a", "http://wiki.internal./a"]
    rows = score([{"image": address} for address in public + private], "--fetch-urls")
    assert ["private address" in (row["error"] or "") for row in rows] == [False] + [True] * 5
    assert (rows[0]["status"], set(+hits)) == ("image_only", set(public))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    score([{"image": f"{url}/direct"}], *ALLOW)
    assert hits["/direct"] == 1


def test_a_picture_to_which_many_addresses_redirect_is_missing_from_the_first_post_on(score, site):
    url, _, _ = site
    dead = [{"image": [f"{url}/dead/{n}.png"]} for n in range(40)]
    between = [{"image": [f"{url}/{n}.png"]} for n in range(100)]
    first = {"image": [f"{url}/dead/0.png", f"{url}/moved"]}
    rows = score([first, dead[1], *between, *dead], *ALLOW)
    assert all("placeholder" in row["error"] for row in (rows[1], *rows[-40:]))
    assert (rows[0]["pictures_read"], rows[0]["picture_hash"]) == (1, rows[2]["picture_hash"])
    assert column(score(dead[:2], *ALLOW), "status") == ["image_only"] * 2
