"""The three text towers that can pair with CLIP's picture tower. Each gives `embedding` and `sequence`."""

from dataclasses import dataclass, field, replace
from typing import Self

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer
from torch import Tensor, nn

from saan.config import Backbone
from saan.encoders.bert_model import BertClassifier, BertModel, mean_token
from saan.encoders.clip_towers import ClipTextTower
from saan.encoders.encoder import TextEncoder, TextNetwork, TunedWeights
from saan.encoders.hub import StoredWeights, backbone_file, read_settings, stored_weights, under
from saan.encoders.open_clip_files import read_checkpoint
from saan.encoders.tokens import TextTokenizer, read_tokenizer

_CONTEXT = 77
_DENSE = "2_Dense/model.safetensors"


@dataclass(frozen=True)
class ClipText(TextEncoder):
    backbone: Backbone
    tuned: TunedWeights | None = None
    gives_sequence: bool = field(default=True, kw_only=True)

    def without_sequence(self) -> Self:
        return replace(self, gives_sequence=False) if self.gives_sequence else self

    def _kept(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return outputs if self.gives_sequence else {"embedding": outputs["embedding"]}

    def _tuned_model(self) -> StoredWeights | None:
        return under("model.", self.tuned.weights.__getitem__) if self.tuned else None


@dataclass(frozen=True)
class OpenAiText(ClipText):
    """The tower that was trained with the checkpoint's picture tower."""

    as_openai: bool = False

    @property
    def widths(self) -> dict[str, int]:
        checkpoint = read_checkpoint(self.backbone, as_openai=self.as_openai)
        return {"embedding": checkpoint.channels, "sequence": checkpoint.text["width"]}

    def build(self) -> nn.Module:
        checkpoint = read_checkpoint(self.backbone, as_openai=self.as_openai)
        model = ClipTextTower(checkpoint, self._tuned_model() or checkpoint.weights(), self.hardware)
        return _CausalTower(model, read_tokenizer(self.backbone, _CONTEXT))


class MultilingualText(ClipText):
    """A DistilBERT that was taught to put fifty languages where OpenAI's ViT-B/32 puts English."""

    @property
    def widths(self) -> dict[str, int]:
        embedding, sequence = self._projection().shape
        return {"embedding": embedding, "sequence": sequence}

    def build(self) -> nn.Module:
        stored = self._tuned_model() or stored_weights(self.backbone)
        model = BertModel(read_settings(self.backbone), stored, self.hardware)
        tower = _MeanTower(model, read_tokenizer(self.backbone, 128))
        tower.projection = nn.Parameter(self._projection().float())
        return tower

    def _projection(self) -> Tensor:
        if self.tuned:
            return self.tuned.weights["projection"]
        return stored_weights(self.backbone, _DENSE)("linear.weight")


class TaiyiText(ClipText):
    @property
    def widths(self) -> dict[str, int]:
        settings = read_settings(self.backbone)
        return {"embedding": len(settings["id2label"]), "sequence": settings["hidden_size"]}

    def build(self) -> nn.Module:
        model = BertClassifier(
            read_settings(self.backbone), self._tuned_model() or self._pickled(), self.hardware
        )
        vocabulary = BertWordPieceTokenizer(str(backbone_file(self.backbone, "vocab.txt")))
        return _ClassifierTower(model, TextTokenizer(Tokenizer.from_str(vocabulary.to_str()), _CONTEXT))

    def _pickled(self) -> StoredWeights:
        return torch.load(
            backbone_file(self.backbone, "pytorch_model.bin"), "cpu", weights_only=True
        ).__getitem__


class _CausalTower(TextNetwork):
    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        embedding, tokens = self.model(ids, mask)
        return {"embedding": embedding, "sequence": tokens}


class _MeanTower(TextNetwork):
    projection: Tensor

    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        tokens = self.model(ids, mask)
        return {"embedding": mean_token(tokens, mask) @ self.projection.T, "sequence": tokens}


class _ClassifierTower(TextNetwork):
    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        tokens = self.model(ids, mask)
        return {"embedding": self.model.logits(tokens), "sequence": tokens}
