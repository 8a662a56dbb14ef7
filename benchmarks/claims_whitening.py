"""Writes the sentence encoder's whitening: the mean text, and a matrix that damps what is not meaning.

The mean is that of some fact checks. The matrix sees no real text. It comes from babble in each script of the
tokenizer's vocabulary, so it damps the directions that tell only the script.
"""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
import torch
from safetensors.torch import save_file
from scipy.special import softmax

from saan.content.passages import tidied
from saan.content.text import clean_text
from saan.encoders.hub import backbone_file
from saan.encoders.sentences import GRANITE, WHITENING, FirstTokenBert
from saan.hardware import choose_hardware

CHECKS = 2000
TEXTS_IN_A_SCRIPT = 60
LEAST_TOKENS_OF_A_SCRIPT = 150
# Directions of less variance than this are left as they are.
USUAL_VARIANCE = 0.002


def babble() -> Iterator[str]:
    vocabulary = json.loads(backbone_file(GRANITE, "tokenizer.json").read_bytes())["model"]["vocab"]
    by_script = defaultdict(list)
    for token, log_probability in vocabulary:
        if (letters := token.lstrip("▁")) and unicodedata.category(letters[0])[0] in "LM":
            by_script[unicodedata.name(letters[0], "?").split()[0]].append((token, log_probability))
    draw = np.random.default_rng(0)
    for scored in by_script.values():
        tokens, log_probabilities = zip(*scored, strict=True)
        for _ in range(TEXTS_IN_A_SCRIPT if len(tokens) >= LEAST_TOKENS_OF_A_SCRIPT else 0):
            drawn = draw.choice(len(tokens), draw.integers(10, 40), p=softmax(log_probabilities))
            yield "".join(tokens[number] for number in drawn).replace("▁", " ").strip()


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
def main(data: Path) -> None:
    encoder = FirstTokenBert(choose_hardware(), GRANITE, 512)

    @torch.no_grad()
    def embeddings(texts: Sequence[str]) -> torch.Tensor:
        return torch.stack([features["embedding"] for features in encoder.encode(texts)])

    checks = pq.read_table(data / "checks/checks.parquet")["text"].to_pylist()
    mean = embeddings([tidied(clean_text(text)) for text in checks[:: len(checks) // CHECKS]]).mean(0)
    centred = embeddings(list(babble())) - mean
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(centred))
    matrix = directions / (1 + variances / USUAL_VARIANCE).sqrt()
    save_file({"mean": mean, "matrix": matrix.half().contiguous()}, WHITENING)


if __name__ == "__main__":
    main()
