"""The network of BERT, XLM-RoBERTa and DistilBERT, read from a checkpoint in the layout of `transformers`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional

from saan.encoders.hub import StoredWeights
from saan.encoders.transformer import Layer, PackedTexts, Pretrained
from saan.hardware import Hardware


@dataclass(frozen=True)
class _Names:
    """What a family calls its settings, and the parts of its layers."""

    layer_count: str
    heads: str
    activation: str
    layers: str
    query_key_value: tuple[str, str, str]
    merge_heads: str
    attention_norm: str
    widen: str
    narrow: str
    feedforward_norm: str


_FAMILIES = {
    "bert": _Names(
        layer_count="num_hidden_layers",
        heads="num_attention_heads",
        activation="hidden_act",
        layers="encoder.layer",
        query_key_value=("attention.self.query", "attention.self.key", "attention.self.value"),
        merge_heads="attention.output.dense",
        attention_norm="attention.output.LayerNorm",
        widen="intermediate.dense",
        narrow="output.dense",
        feedforward_norm="output.LayerNorm",
    ),
    "distilbert": _Names(
        layer_count="n_layers",
        heads="n_heads",
        activation="activation",
        layers="transformer.layer",
        query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        merge_heads="attention.out_lin",
        attention_norm="sa_layer_norm",
        widen="ffn.lin1",
        narrow="ffn.lin2",
        feedforward_norm="output_layer_norm",
    ),
}
_FAMILIES["xlm-roberta"] = _FAMILIES["bert"]


class BertModel(Pretrained):
    """`settings` is the checkpoint's config.json. `root` starts the name of each weight."""

    def __init__(
        self, settings: Mapping[str, Any], stored: StoredWeights, hardware: Hardware, root: str = ""
    ) -> None:
        super().__init__(hardware)
        names, epsilon = _family(settings), settings.get("layer_norm_eps", 1e-12)
        self._words = self.take_words(stored, f"{root}embeddings.word_embeddings.weight")
        tables = ("position", "token_type") if names is _FAMILIES["bert"] else ("position",)
        self._tables = {
            name: self.take(stored, f"{root}embeddings.{name}_embeddings.weight") for name in tables
        }
        # RoBERTa counts positions on from its padding token's id.
        is_roberta = settings.get("model_type") == "xlm-roberta"
        self._first_position = settings["pad_token_id"] + 1 if is_roberta else 0
        self._first_norm = self.take_norm(stored, f"{root}embeddings.LayerNorm", epsilon)

        def take_layer(layer: str) -> Layer:
            return Layer(
                self.take_linear(stored, *(f"{layer}.{part}." for part in names.query_key_value)),
                self.take_linear(stored, f"{layer}.{names.merge_heads}."),
                self.take_norm(stored, f"{layer}.{names.attention_norm}", epsilon),
                self.take_linear(stored, f"{layer}.{names.widen}."),
                functional.gelu,
                self.take_linear(stored, f"{layer}.{names.narrow}."),
                self.take_norm(stored, f"{layer}.{names.feedforward_norm}", epsilon),
                settings[names.heads],
            )

        numbers = range(settings[names.layer_count])
        self._layers = self.take_layers(take_layer, (f"{root}{names.layers}.{n}" for n in numbers))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[batch, tokens] each -> [batch, tokens, width], with zeros after each text."""
        texts = PackedTexts.of(ids, mask, self.hardware.device)
        return texts.padded(self._through(self._layers, texts))

    def first_tokens(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The same as `forward(ids, mask)[:, 0]`, but the other tokens skip most of the last layer."""
        texts = PackedTexts.of(ids, mask, self.hardware.device)
        *others, last = self._layers
        tokens, starts = self._through(others, texts), texts.starts()
        return _after_attention(last, tokens[starts], last.attend(tokens, texts.lengths)[starts])[: len(ids)]

    def _through(self, layers: Sequence[Layer], texts: PackedTexts) -> Tensor:
        tokens = self._words(texts.ids)
        if "token_type" in self._tables:
            tokens = tokens + self._tables["token_type"][0]
        positions = functional.embedding(texts.positions + self._first_position, self._tables["position"])
        tokens = self._first_norm(tokens + positions)
        for layer in layers:
            tokens = _after_attention(layer, tokens, layer.attend(tokens, texts.lengths))
        return tokens


class BertClassifier(BertModel):
    """A checkpoint of `BertForSequenceClassification`."""

    def __init__(self, settings: Mapping[str, Any], stored: StoredWeights, hardware: Hardware) -> None:
        super().__init__(settings, stored, hardware, "bert.")
        self._pool = self.take_linear(stored, "bert.pooler.dense.")
        self._classify = self.take_linear(stored, "classifier.")

    def logits(self, tokens: Tensor) -> Tensor:
        """What `forward` gave -> [batch, labels]"""
        return self._classify(self._pool(tokens[:, 0]).tanh()).float()


def mean_token(tokens: Tensor, mask: Tensor) -> Tensor:
    """What `BertModel` gave for this mask -> [batch, width]"""
    return tokens.sum(1) / mask.sum(1, keepdim=True).to(tokens.device)


def _after_attention(layer: Layer, tokens: Tensor, attended: Tensor) -> Tensor:
    tokens = layer.attention_norm(tokens + layer.merge_heads(attended))
    return layer.feedforward_norm(tokens + layer.feed_forward(tokens))


def _family(settings: Mapping[str, Any]) -> _Names:
    if (names := _FAMILIES.get(settings.get("model_type", "bert"))) is None:
        kind = settings["model_type"]
        raise ValueError(f"a text encoder must be a BERT, a DistilBERT or an XLM-RoBERTa, not {kind!r}")
    followed = {names.activation: "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for name, usual in followed.items():
        if settings.get(name, usual) != usual:
            raise ValueError(f"saan does not follow a text encoder's {name} of {settings[name]!r}")
    return names
