"""One epoch of the network, and its predictions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from saan.config import Config, TrainingConfig
from saan.encoders.features import Channels, Encoded, EncodedPost
from saan.encoders.selection import picture_tower, text_tower
from saan.encoders.tokens import pad
from saan.errors import SaanError
from saan.hardware import Hardware, ShrinkingBatches
from saan.network.attention_network import AttentionNetwork
from saan.network.batch import STATUSES, Batch, collate, token_count
from saan.network.loss import saan_loss

_BATCHES_SORTED_TOGETHER = 4


class Trainee(nn.Module):
    """Everything that takes gradients: the network and, in the paper's preset, CLIP's towers."""

    def __init__(self, config: Config, channels: Channels, hardware: Hardware) -> None:
        super().__init__()
        self.channels, self.hardware = channels, hardware
        self.network = AttentionNetwork(config.network, channels)
        self.clip = nn.ModuleDict()
        if config.network.trains_clip_towers:
            exact = replace(hardware, precision="fp32")
            self._picture_tower = picture_tower(config.encoders, exact)
            if config.network.use_picture:
                self.clip["visual"] = self._picture_tower.network
            if config.network.use_text:
                self.clip["text"] = text_tower(config.encoders, exact).network
        self.to(hardware.device)

    def collate(self, posts: Sequence[EncodedPost]) -> Batch:
        return collate(self._through_clip(posts) if self.clip else posts, self.channels, self.hardware.device)

    @contextmanager
    def mixed_precision(self) -> Iterator[None]:
        # Not fp16, whose gradients would need scaling.
        device, narrow = self.hardware.device.type, self.hardware.dtype == torch.bfloat16
        # The CPU's fused attention has a slow backward pass in bf16.
        plain_attention = sdpa_kernel(SDPBackend.MATH) if narrow and device == "cpu" else nullcontext()
        with torch.autocast(device, torch.bfloat16, narrow), plain_attention:
            yield

    def _through_clip(self, posts: Sequence[EncodedPost]) -> list[EncodedPost]:
        ids = [post.text.features["clip_text"] for post in posts if post.text]
        pixels = [post.picture.features["clip_image"] for post in posts if post.picture]
        texts = iter(self.clip["text"](*pad(ids, self.hardware.device))["embedding"].float() if ids else ())
        images = iter(self._picture_tower.run(pixels)["embedding"].float() if pixels else ())

        def embedded(part: Encoded | None, name: str, embeddings: Iterator[Tensor]) -> Encoded | None:
            return part and replace(part, features={**part.features, name: next(embeddings)})

        return [
            replace(post, text=embedded(post.text, "clip_text", texts)).with_picture(
                embedded(post.picture, "clip_image", images)
            )
            for post in posts
        ]


def make_optimiser(trainee: Trainee, config: TrainingConfig) -> torch.optim.Optimizer:
    # Without weight decay, as in the paper's preset, this is plain Adam.
    return torch.optim.AdamW(
        trainee.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
    )


def train_epoch(
    trainee: Trainee,
    optimiser: torch.optim.Optimizer,
    posts: Sequence[EncodedPost],
    weights: np.ndarray,
    prior: float,
    config: TrainingConfig,
    after_step: Callable[[int], object],
) -> None:
    """The network learns evidence to add to the log odds `prior`. `after_step` gets the batch's size."""
    trainee.train()
    device = trainee.hardware.device
    is_fake = torch.tensor([post.post.label == "fake" for post in posts]).float()
    scaled = torch.tensor(weights / weights.mean()).float()

    def add_gradients(rows: Tensor, share: float) -> None:
        with trainee.mixed_precision():
            batch = _drop_modalities(trainee.collate([posts[row] for row in rows]), config.modality_dropout)
            output = trainee.network(batch)
        output = replace(output, fake_logit=output.fake_logit.float() + prior)
        terms = saan_loss(
            output, batch, is_fake[rows].to(device), scaled[rows].to(device), config.similarity_weight
        )
        (share * torch.stack(list(terms.values())).sum()).backward()

    at_once = config.batch_size
    for rows in _batches(posts, config.batch_size):
        while True:
            optimiser.zero_grad()
            try:
                for part in rows.split(at_once):
                    add_gradients(part, len(part) / len(rows))
                break
            except torch.OutOfMemoryError as error:  # The step is redone in smaller parts.
                if not (at_once := at_once // 2):
                    raise SaanError("The GPU has too little free memory to train on one post.") from error
        optimiser.step()
        after_step(len(rows))


def _batches(posts: Sequence[EncodedPost], size: int) -> list[Tensor]:
    """Random batches of roughly like length, since padding costs as much as words do."""
    lengths = torch.tensor([token_count(post) for post in posts])
    pools = torch.randperm(len(posts)).split(size * _BATCHES_SORTED_TOGETHER)
    batches = [batch for pool in pools for batch in pool[lengths[pool].argsort(stable=True)].split(size)]
    return [batches[index] for index in torch.randperm(len(batches))]


def _drop_modalities(batch: Batch, share: float) -> Batch:
    draw = torch.rand(len(batch.words)).to(batch.text.present.device)
    whole = batch.text.present & batch.picture.present
    return batch.hiding(text=whole & (draw < share), picture=whole & (draw >= 1 - share))


@torch.no_grad()
def predict(trainee: Trainee, posts: Sequence[EncodedPost]) -> Tensor:
    """[posts, statuses + 1]: the evidence with each post cut down to each status, then its cosine."""
    trainee.eval()

    def step(rows: Sequence[int]) -> list[Tensor]:
        with trainee.mixed_precision():
            batch = trainee.collate([posts[row] for row in rows])
            outputs = [trainee.network(batch.as_status(status)) for status in STATUSES]
        logits, cosine = [output.fake_logit for output in outputs], outputs[0].cosine
        return list(
            torch.stack([*logits, logits[0] * torch.nan if cosine is None else cosine], 1).float().cpu()
        )

    order = sorted(range(len(posts)), key=lambda row: token_count(posts[row]))
    found = torch.zeros(len(posts), len(STATUSES) + 1)
    batches = ShrinkingBatches(trainee.hardware.device, 64)
    for row, values in zip(order, batches.run(step, order), strict=True):
        found[row] = values
    return found
