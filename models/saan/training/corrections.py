"""Learning from a few decisions: corrections to a model's two linear paths, held back by what it remembers.

The network, the slopes, the threshold and the base rate stay as they are, since posts that a queue chose are
no fair sample.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits
from torch import Tensor

from saan.encoders.runtime import Runtime
from saan.errors import SaanError
from saan.inference.model import Model
from saan.training.assembly import read_weights, with_corrections
from saan.training.data.examples import Examples
from saan.training.data.splits import repost_weights
from saan.training.feed import second_answers
from saan.training.linear.design import Design, read_blocks, stacked
from saan.training.linear.embedded import Embedded
from saan.training.linear.logistic import Blocks, Coefficients, fit_logistic, predict
from saan.training.linear.memory import memorise, rehearse
from saan.training.linear.search import SCALES

# A few corrections must not shift all of a model's scores.
_SCALES = SCALES | {"bias": 0.3}
# It does not grow with the posts, which weigh about 1 each, so more posts move the model further.
_RIDGE = 5.0
# What the remembered posts of each kind weigh together.
_MEMORY_WEIGHT = 300
# Where one class is rare, each of its posts counts up to this many times.
_MOST_BOOST = 4
# A post marked real was no claim, or was a true one. Each round shares it out by the last round's answers.
_ROUNDS = 3
_MOST_SHIFT = 2.0
_TINY = 1e-6


class _Question:
    """One linear path's rows: the new posts, with its log odds for them so far, then remembered ones."""

    def __init__(
        self, raw: Blocks, logits: np.ndarray, memories: Sequence[Embedded | None], status: str
    ) -> None:
        self._logits, self._remembered = logits, np.zeros(0)
        if kept := [memory.weighing(_MEMORY_WEIGHT) for memory in memories if memory]:
            old = Embedded.joined(*kept)
            blocks, self._remembered = old.blocks(status), old.weights
            raw = {
                name: stacked([block, blocks.get(name, sparse.csr_array((len(old), block.shape[1])))])
                for name, block in raw.items()
            }
        self._design = Design(raw, slice(None))

    def correct(self, targets: np.ndarray, weights: np.ndarray) -> tuple[Coefficients, np.ndarray]:
        """The correction, and the corrected probability for each new post."""
        # Remembered posts should not move. They stand at even odds, where a move costs the most.
        still, blocks = np.zeros(len(self._remembered)), self._design.blocks
        shift = _base_rate_shift(self._logits, targets, weights)
        offset, weights = np.r_[self._logits + shift, still], np.r_[weights + _TINY, self._remembered]
        scales = {name: _SCALES[name] for name in blocks}
        fit = fit_logistic(
            blocks, scales, np.r_[targets, still + 0.5], weights, offset, _RIDGE / weights.sum()
        )
        return self._design.to_raw(fit), expit(offset + predict(blocks, fit))[: len(targets)]


def _base_rate_shift(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """By how much fakes are rarer among the new posts than expected. That is allowed for, and not learnt.

    A queue is mostly false alarms, and learning that much would only lower the scores of real fakes too.
    """

    def loss(shift: float) -> float:
        return weights @ (np.logaddexp(0, logits + shift) - targets * (logits + shift))

    return minimize_scalar(loss, bounds=(-_MOST_SHIFT, 0)).x


class LabelLearner:
    def __init__(self, model: Model, examples: Examples, runtime: Runtime) -> None:
        self.model, self.posts, self.is_fake, self.runtime = model, examples.posts, examples.is_fake, runtime
        self.seed = model.settings.config.training.seed
        random = np.random.default_rng(self.seed)
        self.claims, self.ordinary = (rehearse(kind, model.memory, random) for kind in ("claims", "ordinary"))
        weights = repost_weights(self.posts)
        of_class = np.bincount(self.is_fake, weights, 2)
        self.weights = weights * np.minimum(of_class.max() / of_class[self.is_fake.astype(int)], _MOST_BOOST)

    @threadpool_limits.wrap(limits=1, user_api="blas")
    def learn(self) -> Model:
        linear, claim = dict[str, Coefficients](), dict[str, Coefficients]()
        for status in self.model.settings.parts.statuses:
            p_false = second_answers(self.model, self.posts, status, self.runtime)
            if len(rows := np.flatnonzero(np.isfinite(p_false))):
                linear[status], claim[status] = self._correct(status, rows, p_false[rows])
        if not linear:
            raise SaanError("The model never learned posts of this kind: text alone, or a picture alone.")
        model = with_corrections(self.model, linear=linear, claim=claim)
        return replace(model, memory={**model.memory, **self._memories()})

    def _correct(
        self, status: str, rows: np.ndarray, p_false: np.ndarray
    ) -> tuple[Coefficients, Coefficients]:
        """For the second question, and for the first."""
        classifier, is_fake, weights = self.model.classifier, self.is_fake[rows], self.weights[rows]
        posts = [self.posts[row] for row in rows]
        idf = classifier.linear_path.rarity if classifier.linear_path else None
        raw = read_blocks(posts, self.model.settings.channels, self._blocks(status), idf)
        second = _Question(raw, logit(p_false.clip(_TINY, 1 - _TINY)), [self.claims], status)
        if not (before := read_weights(classifier.claim_path, status)):
            return second.correct(is_fake, weights)[0], {}
        claim_blocks = {name: block for name, block in raw.items() if name in before}
        logits = predict(claim_blocks, {name: before[name] for name in claim_blocks})
        first, p_claim = _Question(claim_blocks, logits, [self.claims, self.ordinary], status), expit(logits)
        for _ in range(_ROUNDS):
            is_claim = np.where(is_fake, 1, p_claim * (1 - p_false) / (1 - p_claim * p_false + _TINY))
            claim, p_claim = first.correct(is_claim, weights)
            linear, p_false = second.correct(is_fake, weights * is_claim)
        return linear, claim

    def _blocks(self, status: str) -> list[str]:
        network, blocks = self.model.settings.config.network, ["bias"]
        if network.use_text and status != "image_only":
            blocks.append("clip_text" if network.use_clip else "tokens")
            # Memory holds no words to guard them with, so only a model that knows their idf gets them.
            blocks += ["grams"] if "grams" in self.model.settings.parts.linear else []
        if network.use_picture and status != "text_only":
            blocks.append("clip_image" if network.use_clip else "regions")
        return blocks

    def _memories(self) -> dict[str, Tensor]:
        """The new posts join what is remembered, so that the next night's training keeps them too."""
        memories, is_claim = dict[str, Tensor](), self.is_fake | (self.ordinary is None)
        for kind, earlier, rows in (
            ("claims", self.claims, is_claim),
            ("ordinary", self.ordinary, ~is_claim),
        ):
            if earlier and (posts := [self.posts[row] for row in np.flatnonzero(rows)]):
                new = Embedded.of(posts, self.model.settings.channels, repost_weights(posts))
                both = Embedded.joined(
                    earlier.weighing(_MEMORY_WEIGHT), new.weighing(min(len(new), _MEMORY_WEIGHT))
                )
                memories |= memorise(kind, both, self.seed)
        return memories
