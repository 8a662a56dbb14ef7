"""Self-attention within a modality, and co-attention between the two."""

from torch import Tensor, nn

from saan.config import NetworkConfig
from saan.network.batch import Modality


class AttentionBlock(nn.Module):
    """A Transformer encoder layer, LayerNorm after each residual, whose keys and values may differ."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.width
        self.attention = nn.MultiheadAttention(width, config.heads, batch_first=True)
        self.feedforward = nn.Sequential(
            nn.Linear(width, config.feedforward), nn.ReLU(), nn.Linear(config.feedforward, width)
        )
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, value_mask: Tensor) -> Tensor:
        """[batch, queries, width] -> the same shape"""
        # `key_padding_mask` would make torch import sympy, which takes half a second.
        hidden_values = ~value_mask.repeat_interleave(self.attention.num_heads, 0)[:, None]
        mask = hidden_values.expand(-1, queries.shape[1], -1)
        attended, _ = self.attention(queries, keys, values, attn_mask=mask, need_weights=False)
        hidden = self.attention_norm(queries + self.dropout(attended))
        return self.feedforward_norm(hidden + self.dropout(self.feedforward(hidden)))


class SelfAttention(nn.Module):
    """Brings tokens or regions to the network's width, and relates them to each other."""

    def __init__(self, config: NetworkConfig, channels: int, layers: int) -> None:
        super().__init__()
        self.project = (
            nn.AdaptiveAvgPool1d(config.width)
            if config.as_printed
            else nn.Sequential(nn.Linear(channels, config.width), nn.LayerNorm(config.width))
        )
        self.layers = nn.ModuleList(AttentionBlock(config) for _ in range(layers))

    def forward(self, modality: Modality) -> tuple[Tensor, Tensor]:
        """[batch, items, width] and its mask. An absent modality is one item of zeros."""
        hidden = self.project(modality.sequence) * modality.present[:, None, None]
        mask = modality.mask & modality.present[:, None]
        mask[:, 0] = True
        for layer in self.layers:
            hidden = layer(hidden, hidden, hidden, mask)
        return hidden, mask


class CoAttention(nn.Module):
    """Image-text attention, then text-image attention."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.as_printed = config.as_printed
        self.image_text, self.text_image = AttentionBlock(config), AttentionBlock(config)

    def forward(
        self, text: Tensor, text_mask: Tensor, regions: Tensor, region_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        regions = self.image_text(regions, self._keys(regions, region_mask, text), text, text_mask)
        text = self.text_image(text, self._keys(text, text_mask, regions), regions, region_mask)
        return text, regions

    def _keys(self, keys: Tensor, key_mask: Tensor, other: Tensor) -> Tensor:
        if not self.as_printed:
            return other
        # The paper pairs key i of one modality with value i of the other, both padded to 31. Padded values
        # are masked, so fitting the keys to the values' length gives the same result.
        return nn.functional.pad(keys * key_mask[..., None], (0, 0, 0, other.shape[1] - keys.shape[1]))
