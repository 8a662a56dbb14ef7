"""The frozen text encoder."""

import torch
from torch import Tensor, nn
from transformers import BertModel

from saan.config import EncoderConfig
from saan.encoders.hub import backbone_folder, load_transformer
from saan.encoders.tokens import TextTokenizer


class Bert(nn.Module):
    def __init__(self, config: EncoderConfig, dtype: torch.dtype) -> None:
        super().__init__()
        folder = backbone_folder(config.bert, "config.json", "tokenizer.json", "model.safetensors")
        self.tokenizer = TextTokenizer(folder / "tokenizer.json", config.max_tokens)
        self.model = load_transformer(BertModel, folder, dtype, add_pooling_layer=False)
        self.channels: int = self.model.config.hidden_size

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, tokens, channels]"""
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state
