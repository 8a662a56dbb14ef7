"""Frozen text encoders of the BERT family, as the paper uses them."""

from dataclasses import dataclass

from torch import Tensor, nn

from saan.config import Backbone
from saan.encoders.bert_model import BertModel
from saan.encoders.encoder import TextEncoder, TextNetwork
from saan.encoders.hub import read_settings, stored_weights
from saan.encoders.tokens import TextTokenizer, read_tokenizer


@dataclass(frozen=True)
class Bert(TextEncoder):
    """Gives `sequence`: the last layer's tokens."""

    backbone: Backbone
    max_tokens: int

    @property
    def widths(self) -> dict[str, int]:
        settings = read_settings(self.backbone)
        return {"sequence": settings.get("dim") or settings["hidden_size"]}

    def build(self) -> nn.Module:
        return _LastLayer(*self._parts())

    def _parts(self) -> tuple[BertModel, TextTokenizer]:
        model = BertModel(read_settings(self.backbone), stored_weights(self.backbone), self.hardware)
        return model, read_tokenizer(self.backbone, self.max_tokens)


class _LastLayer(TextNetwork):
    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return {"sequence": self.model(ids, mask)}
