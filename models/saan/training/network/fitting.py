"""Training the network with early stopping. Each epoch is saved, so an interrupted run goes on from it."""

from collections.abc import Callable
from dataclasses import dataclass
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
from saan.training.data.splits import Plan
from saan.training.network.loop import Trainee, make_optimiser, predict, train_epoch


@dataclass(frozen=True)
class NetworkFit:
    weights: dict[str, Tensor]
    # [posts, statuses + 1] as from `predict`, for the held-out posts.
    held_out: np.ndarray
    epochs: int
    losses: list[float]


@dataclass(frozen=True)
class NetworkTrainer:
    plan: Plan
    config: TrainingConfig
    new_trainee: Callable[[], Trainee]
    balanced: bool
    checkpoints: Path
    show_progress: bool

    def run(self) -> NetworkFit:
        """All splits advance together until their pooled loss stops falling; then all posts are learnt."""
        plan = self.plan
        status = np.array([STATUSES.index(post.status) for post in plan.posts])
        history, losses = [], []
        # With a validation file, the one split already trains on all training posts.
        keeps_weights = len(plan.splits) == 1
        for epoch in range(1, self.config.max_epochs + 1):
            pooled = np.zeros((len(plan.posts), len(STATUSES) + 1))
            for number, (fitted, held_out) in enumerate(plan.splits, 1):
                pooled[held_out] = self._advance(number, fitted, held_out, epoch)["predictions"][
                    epoch - 1
                ].numpy()
            history.append(pooled)
            losses.append(plan.loss(pooled[np.arange(len(status)), status], plan.held_out_rows))
            if not np.isfinite(losses[-1]):
                raise SaanError("The training loss is not finite. Try --precision fp32.")
            best = int(np.argmin(losses)) + 1
            if keeps_weights and best == epoch and (state := self._load(1)) and state["epoch"] == epoch:
                self._save(0, {"epoch": epoch, "result": state["result"]})
            if epoch - best >= self.config.patience:
                break
        for epoch in range(1, best + 1) if not keeps_weights else ():
            self._advance(0, plan.training_rows, plan.training_rows[:0], epoch)
        weights = self._load(0)["result"]
        return NetworkFit(weights, history[best - 1], best, losses)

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
