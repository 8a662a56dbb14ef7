"""The tuned CLIP embeddings, and how far they agree."""

import torch
from torch import Tensor, nn

from saan.config import NetworkConfig
from saan.network.batch import Batch


class Adapter(nn.Module):
    """A residual bottleneck after a frozen tower. It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down, self.up = (
            nn.Linear(channels, channels // 8),
            nn.Linear(channels // 8, channels, bias=False),
        )
        nn.init.zeros_(self.up.weight)

    def forward(self, embedding: Tensor) -> Tensor:
        # Unit variance for each channel, which is the scale that the layers' initial weights expect.
        scaled = nn.functional.normalize(embedding) * embedding.shape[1] ** 0.5
        return scaled + self.up(nn.functional.gelu(self.down(scaled)))


class Similarity(nn.Module):
    def __init__(self, config: NetworkConfig, channels: int) -> None:
        super().__init__()
        adapter = Adapter if config.clip_tuning == "adapters" else nn.Identity
        self.text_adapter, self.image_adapter = adapter(channels), adapter(channels)
        # CLIP's cosines lie near 0.25, where a bare sigmoid is nearly flat.
        self.scale = 1.0 if config.as_printed else nn.Parameter(torch.tensor(10.0))
        self.bias = 0.0 if config.as_printed else nn.Parameter(torch.tensor(-2.5))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The [batch, channels] text and image embeddings, zero where absent, and their [batch] cosine."""
        text = self.text_adapter(batch.text.clip) * batch.text.present[:, None]
        image = self.image_adapter(batch.picture.clip) * batch.picture.present[:, None]
        return text, image, nn.functional.cosine_similarity(text, image)

    def real_logit(self, cosine: Tensor) -> Tensor:
        return self.scale * cosine + self.bias
