"""A post that shares a known fake's own link."""

import re

from saan.bank import parts
from saan.bank.parts import Part
from saan.bank.signals.signal import Signal
from saan.encoders.features import EncodedPost

# Fact checks that the bank does not hold are known by their addresses.
_FACT_CHECK = re.compile(
    r"fact-?check|fact-?crescendo|fakten-?(check|finder)|factuel|debunk|checamos|chequeado|/verifica\b|/fato-ou-fake"
    r"|^([\w-]+\.)*(snopes|politifact|fullfact|leadstories|africacheck|altnews|boomlive|aosfatos|maldita|teyit|mimikama)\.",
    re.IGNORECASE,
)


class Links(Signal):
    """Only the very same page matches, so it needs no index."""

    name = "link"

    def parts(self, post: EncodedPost) -> list[Part]:
        return [link for link in _without_fact_checks(post) if not self.bank.is_fact_check(link.text)]

    def parts_of_entry(self, post: EncodedPost) -> list[Part]:
        # That a real post shared a link says nothing of another post.
        return [] if post.post.label == "real" else _without_fact_checks(post)


def _without_fact_checks(post: EncodedPost) -> list[Part]:
    return [link for link in parts.links(post) if not _FACT_CHECK.search(link.text)]
