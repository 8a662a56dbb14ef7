"""The whole trained model: the network and the linear path, calibrated together."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from saan.config import NetworkConfig
from saan.encoders.features import Channels
from saan.network.attention_network import AttentionNetwork
from saan.network.batch import STATUSES, Batch
from saan.network.linear_path import LinearPath


@dataclass(frozen=True)
class Evidence:
    """[batch] each. The two paths' evidence adds to the log odds of fake."""

    linear: Tensor
    network: Tensor
    cosine: Tensor | None


class Classifier(nn.Module):
    network_weight: Tensor

    def __init__(self, config: NetworkConfig, channels: Channels) -> None:
        super().__init__()
        self.config = config
        self.network = AttentionNetwork(config, channels)
        self.linear_path = LinearPath(channels) if config.linear_path else None
        self.register_buffer("network_weight", torch.ones(len(STATUSES)))

    def forward(self, batch: Batch) -> Evidence:
        batch = batch.hiding(text=not self.config.use_text, picture=not self.config.use_picture)
        output = self.network(batch)
        network = self.network_weight[batch.status] * output.fake_logit
        linear = self.linear_path(batch) if self.linear_path else torch.zeros_like(network)
        usable = batch.text.present | batch.picture.present
        return Evidence(linear * usable, network * usable, output.cosine)
