"""The whole trained model: is the post a claim about the news, and if so, is it false?"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from saan.config import Frozen, NetworkConfig
from saan.encoders.features import Channels
from saan.network.attention_network import AttentionNetwork
from saan.network.batch import STATUSES, Batch, Status
from saan.network.linear_path import Block, LinearPath


class Parts(Frozen):
    """What training put into a classifier."""

    # The blocks of the linear path, and of the first question's. Either may have none.
    linear: tuple[Block, ...] = ()
    claim: tuple[Block, ...] = ()
    # The kinds of post on which it may give a verdict.
    statuses: tuple[Status, ...] = STATUSES


@dataclass(frozen=True)
class Evidence:
    """[batch] each. `linear` and `network` add to the log odds that a claim is false."""

    linear: Tensor
    network: Tensor
    # The log odds that the post is a claim at all.
    claim: Tensor | None
    cosine: Tensor | None
    is_learnt: Tensor


class Classifier(nn.Module):
    network_weight: Tensor

    def __init__(self, config: NetworkConfig, channels: Channels, parts: Parts) -> None:
        super().__init__()
        self.config = config
        self.network = AttentionNetwork(config, channels)
        self.linear_path = LinearPath(channels, parts.linear) if parts.linear else None
        self.claim_path = LinearPath(channels, parts.claim) if parts.claim else None
        self.register_buffer("network_weight", torch.ones(len(STATUSES)))
        self._is_learnt = [status in parts.statuses for status in STATUSES]

    @property
    def runs_network(self) -> bool:
        return bool(self.network_weight.any())

    def reads(self, feature: str) -> bool:
        """Whether its evidence can depend on this feature. Without CLIP, fine-tuning needs the others."""
        if feature in ("tokens", "regions") and self.config.use_clip and not self.runs_network:
            return self.linear_path is not None and feature in self.linear_path.blocks
        return True

    def forward(self, batch: Batch) -> Evidence:
        batch = batch.hiding(text=not self.config.use_text, picture=not self.config.use_picture)
        weight = self.network_weight[batch.status]
        if self.runs_network:
            output = self.network(batch)
            network, cosine = weight * output.fake_logit, output.cosine
        else:
            network, cosine = weight, self.network.cosine(batch)
        linear = self.linear_path(batch) if self.linear_path else torch.zeros_like(network)
        claim = self.claim_path(batch) if self.claim_path else None
        is_learnt = torch.tensor(self._is_learnt, device=network.device)[batch.status]
        return Evidence(
            linear, network, claim, cosine, is_learnt & (batch.text.present | batch.picture.present)
        )
