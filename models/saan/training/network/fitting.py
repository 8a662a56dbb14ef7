"""Training the network with early stopping. Each epoch is saved, so an interrupted run goes on from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from saan.config import TrainingConfig
from saan.errors import SaanError
from saan.network.batch import STATUSES
from saan.outputs import replacing
from saan.progress import progress_bar
from saan.training.calibration import Gain
from saan.training.data.splits import Plan
from saan.training.network.loop import Trainee, make_optimiser, predict, train_epoch

# In logits. What only words and regions show together is found after some epochs in which the network says
# next to nothing, so those epochs use up no patience.
_SPREAD_OF_AN_OPINION = 0.15
_TRIAL_SPLITS = 2

# What the network's predictions for these held-out rows add to the linear path.
Judge = Callable[[np.ndarray, np.ndarray], Gain]


@dataclass(frozen=True)
class NetworkFit:
    # [posts, statuses + 1] as from `predict`, for the held-out posts in `rows`.
    held_out: np.ndarray
    rows: np.ndarray
    # The epoch that is kept, and the network's own held-out loss after each one that was run.
    epochs: int
    losses: list[float]
    made_progress: bool


@dataclass(frozen=True)
class NetworkTrainer:
    plan: Plan
    config: TrainingConfig
    new_trainee: Callable[[], Trainee]
    balanced: bool
    checkpoints: Path
    show_progress: bool

    def validate(self, gain: Judge | None) -> NetworkFit:
        """Beside a linear path, only a `gain` on that is progress, and it must first show in a trial."""
        sizes = np.array([len(held_out) for _, held_out in self.plan.splits])
        if gain and len(sizes) > _TRIAL_SPLITS:
            most_typical = np.argsort(abs(sizes - sizes.mean()), kind="stable")[:_TRIAL_SPLITS]
            if not (trial := self._until_no_progress(most_typical.tolist(), gain)).made_progress:
                return trial
        return self._until_no_progress(range(len(sizes)), gain)

    def _until_no_progress(self, indices: Sequence[int], gain: Judge | None) -> NetworkFit:
        """These splits advance together, and are judged on their pooled held-out posts."""
        plan = replace(self.plan, splits=[self.plan.splits[index] for index in indices])
        status, rows = np.array([STATUSES.index(post.status) for post in plan.posts]), plan.held_out_rows
        history, losses = [], []
        best, best_merit, misses = 1, Gain(), 0
        for epoch in range(1, self.config.max_epochs + 1):
            pooled = np.zeros((len(plan.posts), len(STATUSES) + 1))
            for index, (fitted, held_out) in zip(indices, plan.splits, strict=True):
                state = self._advance(index + 1, fitted, held_out, epoch)
                pooled[held_out] = state["predictions"][epoch - 1].numpy()
            evidence = pooled[np.arange(len(status)), status]
            history.append(pooled)
            losses.append(plan.loss(evidence, rows))
            if not np.isfinite(losses[-1]):
                raise SaanError("The training loss is not finite. Try --precision fp32.")
            merit = gain(pooled, rows) if gain else Gain(is_clear=True, size=-losses[-1])
            if merit > best_merit:
                best, best_merit, misses = epoch, merit, 0
            elif plan.spread(evidence) > _SPREAD_OF_AN_OPINION:
                misses += 1
            if self._has_one_split and best == epoch == state["epoch"]:
                self._save(0, {"epoch": epoch, "result": state["result"]})
            if misses >= self.config.patience:
                break
        return NetworkFit(history[best - 1], rows, best, losses, made_progress=best_merit.is_clear)

    def final_weights(self, fit: NetworkFit) -> dict[str, Tensor]:
        """Of a network that has learnt all training posts."""
        rows = self.plan.training_rows
        for epoch in () if self._has_one_split else range(1, fit.epochs + 1):
            self._advance(0, rows, rows[:0], epoch)
        return self._load(0)["result"]

    @property
    def _has_one_split(self) -> bool:
        """Then that split already trains on all training posts."""
        return len(self.plan.splits) == 1

    def _advance(self, number: int, fitted: np.ndarray, held_out: np.ndarray, epoch: int) -> dict[str, Any]:
        """The state of split `number`, or of the final network for 0, after at least this epoch."""
        state = self._load(number)
        if state.get("epoch", 0) >= epoch:
            return state
        # A seed for each epoch makes a resumed run the same as an unbroken one.
        torch.manual_seed(int(np.random.SeedSequence([self.config.seed, number, epoch]).generate_state(1)[0]))
        trainee = self.new_trainee()
        optimiser = make_optimiser(trainee, self.config)
        average = (
            AveragedModel(trainee, multi_avg_fn=_moving_average) if self.config.average_weights else None
        )
        parts: dict[str, Any] = {"trainee": trainee, "optimiser": optimiser} | (
            {"average": average} if average else {}
        )
        for name in parts.keys() & state.keys():
            parts[name].load_state_dict(state[name])

        weights, prior = self.plan.weighting(balanced=self.balanced)
        title = f"Epoch {epoch}, " + (f"split {number} of {len(self.plan.splits)}" if number else "all posts")
        with progress_bar(title, len(fitted), "posts", show=self.show_progress) as bar:

            def after_step(count: int) -> None:
                if average:
                    average.update_parameters(trainee)
                bar.update(count)

            posts = [self.plan.posts[row] for row in fitted]
            train_epoch(trainee, optimiser, posts, weights[fitted], prior, self.config, after_step)
        result: Any = average.module if average else trainee
        predictions = [
            *state.get("predictions", []),
            predict(result, [self.plan.posts[row] for row in held_out]),
        ]
        state = {name: part.state_dict() for name, part in parts.items()}
        state |= {"epoch": epoch, "predictions": predictions, "result": result.state_dict()}
        self._save(number, state)
        return state

    def _load(self, number: int) -> dict[str, Any]:
        path = self.checkpoints / f"{number}.pt"
        return torch.load(path, "cpu", weights_only=True) if path.exists() else {}

    def _save(self, number: int, state: dict[str, Any]) -> None:
        with replacing(self.checkpoints / f"{number}.pt") as partial, partial.open("wb") as file:
            torch.save(state, file)


def _moving_average(averaged: Any, current: Any, steps: Any) -> None:
    # A plain mean at first, so that a short training is not held at its random start.
    torch._foreach_lerp_(averaged, current, max(0.03, 3 / (int(steps) + 3)))
