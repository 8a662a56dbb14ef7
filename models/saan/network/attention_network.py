"""The Similarity-Aware Attention Network, from the encoders' features to a logit."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from saan.config import NetworkConfig
from saan.encoders.features import Channels
from saan.network.attention import CoAttention, SelfAttention
from saan.network.batch import Batch, masked_mean
from saan.network.similarity import Similarity


@dataclass(frozen=True)
class NetworkOutput:
    """Each is [batch]. The last two are None in a network that does not compare text and picture."""

    fake_logit: Tensor
    cosine: Tensor | None
    similarity_logit: Tensor | None


class AttentionNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, channels: Channels) -> None:
        super().__init__()
        self.config = config
        self.text = SelfAttention(config, channels.text, config.text_layers) if config.use_text else None
        self.regions = (
            SelfAttention(config, channels.regions, config.region_layers) if config.use_picture else None
        )
        self.has_both = config.use_text and config.use_picture
        self.co_attention = nn.ModuleList(
            CoAttention(config) for _ in range(config.co_attention_layers if self.has_both else 0)
        )
        self.similarity = Similarity(config, channels.clip) if config.use_clip else None
        joined = (config.width + channels.clip * config.use_clip) * (config.use_text + config.use_picture)
        self.classifier = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(joined, config.width), nn.ReLU(), nn.Linear(config.width, 1)
        )
        # It starts with no opinion, so that a short training leaves no random one. At the paper's low
        # learning rate it would take thousands of steps to grow from zero.
        if not config.as_printed:
            for parameter in self.classifier[-1].parameters():
                nn.init.zeros_(parameter)

    def forward(self, batch: Batch) -> NetworkOutput:
        branches = ((self.text, batch.text), (self.regions, batch.picture))
        sequences = [branch(modality) for branch, modality in branches if branch]
        for layer in self.co_attention:
            text, regions = layer(*sequences[0], *sequences[1])
            sequences = [(text, sequences[0][1]), (regions, sequences[1][1])]
        parts = [masked_mean(*sequence) for sequence in sequences]

        cosine = similarity_logit = None
        if self.similarity:
            clip_text, clip_image, measured = self.similarity(batch)
            parts += [clip_text] * self.config.use_text + [clip_image] * self.config.use_picture
            if self.has_both:
                cosine, similarity_logit = measured, self.similarity.real_logit(measured)
        return NetworkOutput(self.classifier(torch.cat(parts, 1))[:, 0], cosine, similarity_logit)

    def cosine(self, batch: Batch) -> Tensor | None:
        """The same as `forward` gives, without running any attention."""
        return self.similarity(batch)[2] if self.similarity and self.has_both else None
