"""CLIP's image tower, and the three text towers that can pair with it."""

import json
from typing import Any

import open_clip
import torch
import transformers
from open_clip.model import convert_to_custom_text_state_dict
from torch import Tensor, nn

from saan.config import Backbone, EncoderConfig
from saan.encoders.hub import backbone_folder, load_transformer, read_weights
from saan.encoders.pixels import Normalise
from saan.encoders.tokens import TextTokenizer

_OPEN_CLIP_FILES = ("open_clip_config.json", "open_clip_model.safetensors", "tokenizer.json")
_CONTEXT = 77
# This halves the error of low precision, in the tower that scores depend on most, at almost no cost.
_KEPT_IN_FP32 = r"visual\.(conv1|.*ln_|.*embedding)"
# Only sizes are taken from a backbone's config: other keys can make open_clip load remote code.
_SIZES = {
    "image_size",
    "patch_size",
    "layers",
    "width",
    "head_width",
    "heads",
    "context_length",
    "vocab_size",
}


class Clip(nn.Module):
    def __init__(self, config: EncoderConfig, dtype: torch.dtype) -> None:
        super().__init__()
        both, self.channels = _load_open_clip(config.clip, dtype)
        self.visual = both.visual
        _narrow_after_norms(self.visual, dtype)
        self.image_size: int = both.visual.image_size[0]
        self.normalise = Normalise(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD, torch.float32)
        self.text: OpenAiText | MultilingualText | TaiyiText
        match config.clip_text_kind:
            case "openai":
                self.text = OpenAiText(both.text, config.clip)
            case "multilingual":
                self.text = MultilingualText(config.clip_text, dtype)
            case "taiyi":
                self.text = TaiyiText(config.clip_text, dtype)

    def encode_image(self, pixels: Tensor) -> Tensor:
        """uint8 [batch, side, side, 3] -> [batch, channels]"""
        return self.visual(self.normalise(pixels))

    def prepare_for_inference(self) -> None:
        """The same function in fewer steps."""
        for module in list(self.modules()):
            if isinstance(getattr(module, "gelu", None), open_clip.transformer.QuickGELU):
                module.gelu = _ScaledSilu(module.c_proj)
            if isinstance(module, open_clip.transformer.Attention):
                # Given keys and values, even the same tensor, it projects three times and not once.
                module.register_forward_pre_hook(
                    lambda _, inputs, options: (inputs, {"attn_mask": options["attn_mask"]}), with_kwargs=True
                )
        # Only the class token leaves the image tower, so the last MLP can skip the other tokens.
        last = self.visual.transformer.resblocks[-1]
        last.ln_2.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, :1],))


def _narrow_after_norms(tower: Any, dtype: torch.dtype) -> None:
    """The tower's patches, norms and residual sums stay in fp32; only its matrix products are narrow."""
    for module in tower.modules():
        if isinstance(module, nn.LayerNorm) and module is not tower.ln_pre:
            module.register_forward_hook(lambda _, inputs, output: output.to(dtype))


class _ScaledSilu(nn.Module):
    """QuickGELU is silu(1.702 x) / 1.702: two passes in place, with the division left to the next layer."""

    def __init__(self, following: Any) -> None:
        super().__init__()
        following.weight.data = (following.weight.data.float() / 1.702).to(following.weight.dtype)

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.silu(hidden.mul_(1.702), inplace=True)


class OpenAiText(nn.Module):
    def __init__(self, model: nn.Module, backbone: Backbone) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = TextTokenizer(
            backbone_folder(backbone, "tokenizer.json") / "tokenizer.json", _CONTEXT
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        # Attention is causal and the embedding is read at the end token, so padding after it has no effect.
        return self.model(ids)


class MultilingualText(nn.Module):
    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        super().__init__()
        dense = "2_Dense/model.safetensors"
        folder = backbone_folder(backbone, "config.json", "tokenizer.json", "model.safetensors", dense)
        self.tokenizer = TextTokenizer(folder / "tokenizer.json", 128)
        self.model = load_transformer(transformers.DistilBertModel, folder, dtype)
        self.projection = nn.Parameter(read_weights(folder / dense, dtype)["linear.weight"])

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        tokens = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True) @ self.projection.T


class TaiyiText(nn.Module):
    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        super().__init__()
        folder = backbone_folder(backbone, "config.json", "vocab.txt", "pytorch_model.bin")
        vocabulary = transformers.BertTokenizer.from_pretrained(folder)
        self.tokenizer = TextTokenizer(vocabulary.backend_tokenizer, _CONTEXT)
        self.model = load_transformer(transformers.BertForSequenceClassification, folder, dtype)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(input_ids=ids, attention_mask=mask).logits


def _load_open_clip(backbone: Backbone, dtype: torch.dtype) -> tuple[Any, int]:
    folder = backbone_folder(backbone, *_OPEN_CLIP_FILES)
    config = json.loads((folder / "open_clip_config.json").read_bytes())["model_cfg"]
    vision, text = (
        {k: v for k, v in config[part].items() if k in _SIZES} for part in ("vision_cfg", "text_cfg")
    )
    with torch.device("meta"):  # Skips seconds of random initialisation.
        # OpenAI's weights were trained with QuickGELU.
        model = open_clip.CustomTextCLIP(config["embed_dim"], vision, text, quick_gelu=True)
    weights = read_weights(folder / "open_clip_model.safetensors", dtype, exact=_KEPT_IN_FP32)
    model.load_state_dict(convert_to_custom_text_state_dict(weights), assign=True)
    model.text.attn_mask = model.text.build_causal_mask()
    return model.eval(), config["embed_dim"]
