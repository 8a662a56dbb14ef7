"""Joining posts into stories: first those that show one picture, and then those that push one claim."""

from dataclasses import dataclass

import numpy as np

from saan.index.matrix import Matrix, means
from saan.stories.contents import Contents
from saan.stories.linkage import link
from saan.stories.wordings import ONE_TOPIC, meaning_similarity

# After so many seconds without a post, a picture no longer carries its story on. Only the claim does.
LONG_AGO = 7 * 86_400
_WORDINGS_COMPARED = 64


@dataclass(frozen=True)
class Stories:
    """Stories go by their numbers, from 0."""

    # For each post.
    story_of: np.ndarray
    # The mean of a story's wordings, and for each story its row there, or -1.
    centres: Matrix
    centre_of: np.ndarray
    # For each showing: its picture is a logo or a stock picture, under unrelated words.
    is_stock: np.ndarray


def find_stories(contents: Contents, groups: np.ndarray, times: np.ndarray) -> Stories:
    """`groups` has each post's repost group, which is never divided."""
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    spells = _spells(contents.image_of[contents.showing_pictures], times[contents.showing_posts])
    is_stock = _are_stock(contents, spells)
    seed_of = _seeds(contents, spells, is_stock, group_of)[firsts][group_of]
    seed_of = np.unique(seed_of, return_inverse=True)[1]
    seed_centres, centre_of_seed = _centres(contents, seed_of)
    # A seed without words stays alone.
    story_of_seed = len(seed_centres) + np.arange(len(centre_of_seed))
    story_of_seed[centre_of_seed >= 0] = link(seed_centres)
    story_of = np.unique(story_of_seed, return_inverse=True)[1][seed_of]
    return Stories(story_of, *_centres(contents, story_of), is_stock[spells])


def _spells(images: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each showing, a label that the showings of its picture share until it is long out of sight."""
    order, labels = np.lexsort((times, images)), np.zeros(len(images), int)
    labels[order[1:]] = ((np.diff(images[order]) > 0) | (np.diff(times[order]) >= LONG_AGO)).cumsum()
    return labels


def _are_stock(contents: Contents, images: np.ndarray) -> np.ndarray:
    """The captions of a rumour's picture differ, and are still about one thing."""
    wordings = contents.wording_of[contents.showing_posts]
    pairs = np.unique(np.stack([images, wordings], 1)[wordings >= 0], axis=0)
    is_stock = np.zeros(images.max(initial=-1) + 1, bool)
    for image, start, count in zip(
        *np.unique(pairs[:, 0], return_index=True, return_counts=True), strict=True
    ):
        if count > 1:
            vectors = contents.wordings[pairs[start : start + count : 1 + count // _WORDINGS_COMPARED, 1]]
            is_stock[image] = (
                meaning_similarity(vectors, vectors)[np.triu_indices(len(vectors), 1)].mean() < ONE_TOPIC
            )
    return is_stock


def _seeds(contents: Contents, images: np.ndarray, is_stock: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    """For each post, its most shown picture; else its wording; else its group. Just one, so none chains."""
    wording_of = contents.wording_of
    seed_of = len(is_stock) + np.where(wording_of >= 0, wording_of, len(contents.wordings) + group_of)
    times_shown = np.bincount(images)
    rising = np.lexsort((images, times_shown[images]))
    rising = rising[~is_stock[images[rising]]]
    posts, images = contents.showing_posts[rising], images[rising]
    has_image = np.zeros(len(seed_of), bool)
    # Of several values for one place, the last stays.
    seed_of[posts], has_image[posts] = images, True
    # A caption without its picture goes where the caption went.
    seed_of_wording = np.full(len(contents.wordings) + 1, -1)
    seed_of_wording[wording_of[posts]] = seed_of[posts]
    follows = ~has_image & (wording_of >= 0) & (seed_of_wording[wording_of] >= 0)
    return np.where(follows, seed_of_wording[wording_of], seed_of)


def _centres(contents: Contents, label_of: np.ndarray) -> tuple[Matrix, np.ndarray]:
    is_worded = contents.wording_of >= 0
    centre_of = np.full(label_of.max(initial=-1) + 1, -1)
    worded_labels = np.unique(label_of[is_worded])
    centre_of[worded_labels] = np.arange(len(worded_labels))
    blocks = means(contents.wordings, label_of[is_worded], contents.wording_of[is_worded])
    return Matrix(blocks, contents.wordings.folder), centre_of
