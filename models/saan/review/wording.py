"""Scores, reasons and findings in plain words, for the page and the terminal alike."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from math import isclose
from pathlib import PurePath

from saan.content.legible import as_displayed
from saan.reasons import REASONS
from saan.review.findings import EarlierUse, Findings, Influence, Known, Likeness
from saan.review.scored_posts import ScoredPost

_CELLS = (
    *("top left", "top middle", "top right"),
    *("middle left", "centre", "middle right"),
    *("bottom left", "bottom middle", "bottom right"),
)
_PARTS = {"text": "words", "picture_text": "words in the picture", "all_text": "all its words"}
# In log odds. A smaller effect moves a score by less than 2 points in 100.
_LEAST_EFFECT = 0.08
_PARTS_NAMED = 3
_QUOTED_CHARACTERS = 600


def reason_in_words(reason: str) -> str:
    return REASONS[reason].words if reason in REASONS else reason.replace("_", " ")


def points(probability: float) -> int:
    return round(100 * probability)


def guess(post: ScoredPost) -> str:
    if post.scores.p_fake is None:
        return "The model gave no score"
    score, line = _percentages(post.scores.p_fake, post.scoring.threshold)
    label = post.scores.predicted_label
    side = "over" if label == "fake" else "under"
    return f"Labelled {label}: {score} likely to be fake, {side} the line of {line}"


def known_heading(known: Known, likeness: Likeness) -> str:
    when = "" if likeness.seconds is None else f" at {_clock(likeness.seconds)}"
    post = "fake" if known.label == "fake" else f"{known.label} post"
    if likeness.part == "story":
        return f"Belongs to a story that was decided {known.label}"
    if likeness.part == "link":
        return f"Shares the link of a known {post}"
    if likeness.part == "picture":
        return f"Has the picture of a known {post}" + (when and f",{when} of its video")
    verdict = {"fake": "false", "real": "true"}.get(known.label or "", "misleading")
    file = "video" if when else "picture"
    sources = {
        "picture_text": f", by the words in its {file}{when}",
        "all_text": f", by its caption and the words in its {file} together",
    }
    return f"Resembles a claim known to be {verdict}{sources.get(likeness.part, '')}"


def strength(known: Known) -> str:
    """Such as "picture 98%, words 71%"."""
    parts = [(_PARTS.get(like.part, like.part), like.score) for like in known.likenesses]
    return ", ".join(part if score is None else f"{part} {points(score)}%" for part, score in parts)


def earlier_use_opening(use: EarlierUse) -> str:
    day = f" on {use.time:%Y-%m-%d}" if use.time else ""
    post = f", in post {use.id}" if use.id else ""
    return f"Its picture was first seen{day}{post}, under another claim"


def introduction(post: ScoredPost, videos: Collection[str]) -> str:
    place = f"row {post.row} of {PurePath(post.origin.source.location).name}"
    name = f"Post {post.id} ({place})" if post.id else f"The post at {place}"
    words = f"says: {_quoted(post.text)}" if post.text else "has no words."
    if post.scores.error:
        return f"{name} {words}"
    kinds = Counter("video" if file in videos else "picture" for file in post.pictures)
    files = " and ".join(f"{count} {kind}{'s' if count > 1 else ''}" for kind, count in kinds.items())
    return f"{name} {words} It has {files or 'no picture'}."


def picture_text_sentences(post: ScoredPost) -> list[str]:
    words = post.scores.picture_text
    return [f"The words in its pictures were read as: {_quoted(words)}"] if words else []


def score_sentences(findings: Findings) -> list[str]:
    """How the post came by its score."""
    post = findings.post
    if post.scores.error:
        return [f"It could not be read, and so has no score ({post.scores.error})."]
    if post.scores.status == "skipped":
        return ["It was skipped, since it has nothing to score."]
    if post.scores.p_fake is None:
        return ["It has no score, since the model was not trained on posts of its kind."]
    sentences = [_verdict(post.scores.p_fake, post), *_questions(findings)]
    if len(post.pictures) > 1 and post.scores.scored_picture:
        sentences.append(f"The score is that of picture {post.scores.scored_picture}, the most suspect.")
    if findings.scored_frame:
        sentences.append(
            f"Of its video, the frame at {_clock(findings.scored_frame[0])} is the most suspect."
        )
    if post.scores.picture_error:
        sentences.append(f"Not every picture could be read (picture {post.scores.picture_error}).")
    if findings.influence:
        sentences += _influence(findings.influence)
    return sentences


def earlier_use_sentences(findings: Findings) -> list[str]:
    return [
        earlier_use_opening(use) + (f": {_quoted(use.text)}" if use.text else ".")
        for use in findings.earlier_uses
    ]


def match_sentences(findings: Findings) -> list[str]:
    sentences = []
    for known in findings.known[:_PARTS_NAMED]:
        headings = (known_heading(known, likeness) for likeness in known.likenesses)
        ways = ", and ".join(heading[0].lower() + heading[1:] for heading in headings)
        said = f", which says: {_quoted(known.text)}" if known.text else "."
        credit = f" ({known.credit})" if known.credit else ""
        link = f" See {known.link}" if known.link else ""
        sentences.append(
            f"It {ways}, entry {known.id} of the bank{credit}{said} Match: {strength(known)}.{link}"
        )
    if others := findings.known[_PARTS_NAMED:]:
        sentences.append(f"It also matches {', '.join(known.id for known in others)}.")
    if sentences:
        return [*sentences, "A match leaves the label alone, since a debunking matches too."]
    if findings.post.scoring.bank and not findings.post.scores.error:
        return ["It matched no picture or claim in the bank."]
    return []


def queue_sentence(post: ScoredPost) -> str:
    if not post.reasons:
        return "It was not queued for review."
    return f"It was queued for review: {'; '.join(map(reason_in_words, post.reasons))}."


def _verdict(p_fake: float, post: ScoredPost) -> str:
    score, line = _percentages(p_fake, post.scoring.threshold)
    return (
        f"The model labelled it {post.scores.predicted_label}: its score, the chance that it is fake, "
        f"is {score}, and posts from {line} up are labelled fake."
    )


def _percentages(p_fake: float, threshold: float) -> tuple[str, str]:
    """With as many decimals as it takes to tell the two apart, and the threshold from zero."""
    for digits in range(7):
        score, line, zero = (f"{share:.{digits}%}" for share in (p_fake, threshold, 0))
        if line not in (score, zero):
            return score, line
    return f"{100 * p_fake:g}%", f"{100 * threshold:g}%"


def _questions(findings: Findings) -> Iterable[str]:
    scores, scoring = findings.post.scores, findings.post.scoring
    if scores.p_claim is None:
        yield "It was taken to be a claim about the news, so the only question was whether it is false."
        return
    yield f"Is it a claim about the news at all? {_answer(scores.p_claim)}"
    if findings.p_false is None:
        return
    yield f"If it is one, does it look false? {_answer(findings.p_false)}"
    combined = "The score is the two multiplied"
    if not isclose(scores.p_claim * findings.p_false, scores.p_fake or 0):
        combined += f", then adjusted to a feed in which {100 * scoring.prevalence:.3g}% of posts are fake"
    yield combined + "."


def _answer(probability: float) -> str:
    steps = ((0.9, "Very likely"), (0.6, "Probably"), (0.4, "Hard to say"), (0.1, "Probably not"))
    words = next((words for least, words in steps if probability >= least), "Very unlikely")
    return f"{words} ({points(probability)}%)."


def _influence(influence: Influence) -> Iterable[str]:
    if influence.words_alone is not None and influence.picture_alone is not None:
        yield (
            f"Its words alone would score {points(influence.words_alone)}%, "
            f"and its picture alone {points(influence.picture_alone)}%."
        )
    if influence.words:
        yield _movers("word", [(_quoted(span.text), span.effect) for span in influence.words], "Of its words")
    if influence.regions:
        cells = [(f"the {cell}", effect) for cell, effect in zip(_CELLS, influence.regions, strict=True)]
        yield _movers("part of the picture", cells, "In the picture")


def _movers(kind: str, effects: Sequence[tuple[str, float]], opening: str) -> str:
    strongest = sorted(effects, key=lambda part: -abs(part[1]))
    raising = _listing([name for name, effect in strongest if effect >= _LEAST_EFFECT])
    lowering = _listing([name for name, effect in strongest if effect <= -_LEAST_EFFECT])
    if raising and lowering:
        return f"{opening}, {raising} raised the score most, and {lowering} lowered it."
    if raising or lowering:
        return f"{opening}, {raising or lowering} {'raised' if raising else 'lowered'} the score most."
    return f"No single {kind} moved the score much."


def _listing(names: Sequence[str]) -> str:
    named = list(dict.fromkeys(names))[:_PARTS_NAMED]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def _quoted(text: str) -> str:
    words = " ".join(as_displayed(text).split())
    if len(words) > _QUOTED_CHARACTERS:
        return f'"{words[:_QUOTED_CHARACTERS]}..." ({len(text):,} characters in all)'
    return f'"{words}"'
