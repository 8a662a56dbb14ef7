"""Choosing fact checks by the site that published them, and counting what a feed holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from saan.reading.labelled import LabelledPosts
from saan.reading.posts import Post
from saan.uris import site_of


class PublisherChoice:
    """Keeps the checks of these sites and their subdomains, or all if none is named.

    The counts are those of the last pass over `chosen`.
    """

    def __init__(self, checks: LabelledPosts, sites: Sequence[str] = ()) -> None:
        self._checks = checks
        self._sites = [site_of(site) or site.casefold() for site in sites]
        self.publishers, self.ratings_left_out = Counter[str](), Counter[str]()
        self.passed_over = 0
        count = sum(1 for _ in self._posts()) if sites else checks.count
        self.chosen = replace(checks, count=count, posts=self._posts)

    @property
    def sites_without_checks(self) -> list[str]:
        return [site for site in self._sites if not any(_is_under(name, site) for name in self.publishers)]

    def _posts(self) -> Iterator[Post]:
        self.publishers.clear()
        self.ratings_left_out.clear()
        self.passed_over = 0
        for post in self._checks.posts():
            # Anyone can sign a check with any name, so its address counts first.
            publisher = site_of(post.url or "") or (post.check.publisher or "").casefold()
            is_published = post.check.origin == "published"
            if publisher and (is_published or self._sites):
                self.publishers[publisher] += 1
            if self._sites and not any(_is_under(publisher, site) for site in self._sites):
                self.passed_over += 1
                continue
            if is_published and not (post.label or post.error):
                self.ratings_left_out[post.check.rating or ""] += 1
            yield post


def _is_under(publisher: str, site: str) -> bool:
    return f".{publisher}".endswith(f".{site}")
