"""An inverted index of hashed terms: for each term, the rows that hold it."""

from collections.abc import Iterator, Sequence

import numpy as np

from saan.index.shards import Shard

# Terms and their weights.
Query = tuple[np.ndarray, np.ndarray]


def inverted(rows: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """A shard's arrays, from each row's distinct uint32 terms."""
    counts = np.array(list(map(len, rows)), np.int32)
    # A term above its row in one number, so that one sort in place orders both.
    pairs = np.concatenate(rows, dtype=np.uint64)
    pairs <<= 32
    pairs |= np.repeat(np.arange(len(rows), dtype=np.uint32), counts)
    pairs.sort()
    terms, starts = np.unique((pairs >> 32).astype(np.uint32), return_index=True)
    return {
        "terms": terms,
        "term_starts": np.append(starts, len(pairs)).astype(np.uint32),
        "postings": pairs.astype(np.uint32).astype(np.min_scalar_type(len(rows) - 1)),
        "term_counts": counts,
    }


def document_frequencies(shards: Sequence[Shard], terms: np.ndarray) -> np.ndarray:
    """How many rows hold each term."""
    return np.sum([_spans(shard, terms)[1] for shard in shards], 0)


def overlaps(shard: Shard, queries: Sequence[Query]) -> Iterator[np.ndarray]:
    """For each query, the weight that each row shares with it."""
    postings = shard["postings"]
    spans = np.stack(_spans(shard, np.concatenate([terms for terms, _ in queries])))
    ends = np.cumsum([len(terms) for terms, _ in queries])
    for (starts, counts), (_, weights) in zip(np.split(spans, ends[:-1], 1), queries, strict=True):
        places = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        yield np.bincount(postings[places], np.repeat(weights, counts), len(shard))


def _spans(shard: Shard, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each term's postings start, and how many there are."""
    known, starts = shard["terms"], shard["term_starts"]
    places = np.minimum(known.searchsorted(terms), len(known) - 1)
    firsts = starts[places].astype(np.int64)
    return firsts, (starts[places + 1] - firsts) * (known[places] == terms)
