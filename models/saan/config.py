"""The one frozen config. Presets and ablations are values of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from saan.choices import Language, Preset, Regions
from saan.errors import SaanError


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**(dict(self) | changes))


@dataclass(frozen=True)
class RunOptions:
    """Where the work runs. None of this belongs to a model."""

    device: str = "auto"
    precision: str = "auto"
    batch_size: int | None = None
    cache_gib: float = 10


class Backbone(Frozen):
    """A model hub repository at a revision, or an absolute path to a folder with the same files."""

    repo: str
    revision: str = "main"


BERT_EN = Backbone(repo="google-bert/bert-base-uncased", revision="86b5e0934494bd15c9632b12f734a8a67f723594")
BERT_ZH = Backbone(repo="google-bert/bert-base-chinese", revision="8f23c25b06e129b6c986331a13d8d025a92cf0ea")
RESNET = Backbone(repo="timm/resnet50.a1_in1k", revision="767268603ca0cb0bfe326fa87277f19c419566ef")
DETR = Backbone(repo="facebook/detr-resnet-50", revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
CLIP_B32 = Backbone(
    repo="timm/vit_base_patch32_clip_224.openai", revision="a6f597a30f7b82c51704746581f9a4e41421e878"
)
CLIP_L14 = Backbone(
    repo="timm/vit_large_patch14_clip_224.openai", revision="18d0535469bb561bf468d76c1d73aa35156c922b"
)
MULTILINGUAL_CLIP = Backbone(
    repo="sentence-transformers/clip-ViT-B-32-multilingual-v1",
    revision="58edf8cada9e398793dca955574a48cbb7f18be2",
)
TAIYI = Backbone(repo="IDEA-CCNL/Taiyi-CLIP-Roberta-large-326M-Chinese")


class EncoderConfig(Frozen):
    """Everything that decides a post's features."""

    clip: Backbone = CLIP_B32
    # Uses OpenAI's activation and normalisation whatever the checkpoint says, as models of format 1 did.
    clip_as_openai: bool = False
    # "openai" is the text tower inside `clip`; the other kinds are read from `clip_text`.
    clip_text_kind: Literal["openai", "multilingual", "taiyi"] = "multilingual"
    clip_text: Backbone = MULTILINGUAL_CLIP
    # Without BERT, the network attends over the tokens of CLIP's text tower.
    bert: Backbone | None = None
    max_tokens: int = Field(default=128, ge=3, le=512)
    # Without a ResNet, regions are pooled from CLIP's patches.
    resnet: Backbone | None = None
    resnet_size: int = Field(default=160, ge=32, le=512)
    regions: Regions = "grid"
    region_features: Literal["pooled", "cropped"] = "pooled"
    max_regions: int = Field(default=31, ge=1, le=101)
    grid: int = Field(default=3, ge=1, le=10)
    detr: Backbone = DETR
    detector_weights: str | None = None
    detector_size: int = Field(default=320, ge=32, le=1333)
    detector_threshold: float = 0.5

    @property
    def needs_whole_picture(self) -> bool:
        """CLIP's patches cover only the centre of a picture, so these regions need the ResNet."""
        return self.regions != "grid" or self.region_features == "cropped"


class NetworkConfig(Frozen):
    width: int = Field(default=128, ge=1, le=2048)
    heads: int = Field(default=4, ge=1)
    feedforward: int = Field(default=256, ge=1, le=8192)
    text_layers: int = Field(default=2, ge=0, le=12)
    region_layers: int = Field(default=1, ge=0, le=12)
    co_attention_layers: int = Field(default=2, ge=0, le=12)
    # The paper's attention, input pooling and unscaled similarity; see docs/method.md.
    as_printed: bool = False
    clip_tuning: Literal["adapters", "full"] = "adapters"
    dropout: float = 0.1
    use_text: bool = True
    use_picture: bool = True
    use_clip: bool = True
    linear_path: bool = True

    @property
    def trains_clip_towers(self) -> bool:
        return self.use_clip and self.clip_tuning == "full"

    @property
    def has_fixed_embeddings(self) -> bool:
        return self.use_clip and not self.trains_clip_towers


class TrainingConfig(Frozen):
    learning_rate: float = 3e-4
    weight_decay: float = 0.05
    batch_size: int = 32
    max_epochs: int = Field(default=12, ge=1)
    patience: int = 2
    folds: int = Field(default=5, ge=2)
    # If set, this share of the posts is held out at random, in place of folds of whole events.
    validation_share: float | None = Field(default=None, gt=0, le=0.5)
    # Without it, the score is the network's own output, and the threshold is 0.5.
    calibrate: bool = True
    similarity_weight: float = 0.5
    # The share of posts shown with only text, and again with only a picture. 0 trains on whole posts alone.
    modality_dropout: float = 0.15
    # Reposts past this many a picture and label are left out, but only down to `min_posts` in all.
    posts_per_picture: int | None = Field(default=6, ge=1)
    min_posts: int = 1000
    # How many posts of each feed are taken as ordinary.
    feed_sample: int = Field(default=2000, ge=1)
    reweight: bool = True
    average_weights: bool = True
    seed: int = 0


class Config(Frozen):
    preset: Preset = "default"
    language: Language = "en"
    encoders: EncoderConfig = EncoderConfig()
    network: NetworkConfig = NetworkConfig()
    training: TrainingConfig = TrainingConfig()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not (self.network.use_text or self.network.use_picture):
            raise ValueError("a model needs text or pictures")
        if self.network.width % self.network.heads:
            raise ValueError("the width must be a multiple of the number of heads")
        if self.network.linear_path and self.network.clip_tuning == "full":
            raise ValueError("the linear path needs frozen CLIP towers")
        if self.network.linear_path and not self.training.calibrate:
            raise ValueError("the linear path needs calibration, which weighs it against the network")
        return self

    def changing(self, **sections: dict[str, Any]) -> Self:
        """A copy with fields of its sections changed: `changing(training={"seed": 1})`."""
        try:
            changed = self.but(
                **{name: getattr(self, name).but(**changes) for name, changes in sections.items()}
            )
            return changed.but(encoders=changed._encoders_implied())
        except ValidationError as error:
            raise SaanError(f"These settings cannot be used: {first_problem(error)}.") from error

    def _encoders_implied(self) -> EncoderConfig:
        encoders, tunes_clip = self.encoders, self.network.trains_clip_towers
        if encoders.clip.repo != CLIP_B32.repo and encoders.clip_text == MULTILINGUAL_CLIP:
            # The multilingual tower shares a space with OpenAI's ViT-B/32 and no other checkpoint.
            encoders = encoders.but(clip_text_kind="openai")
        if encoders.resnet is None and (encoders.needs_whole_picture or tunes_clip):
            encoders = encoders.but(resnet=RESNET)
        if encoders.bert is None and tunes_clip:  # Towers in training have no features to cache.
            encoders = encoders.but(bert={"en": BERT_EN, "zh": BERT_ZH}[self.language])
        return encoders


def read_changes(path: Path) -> dict[str, dict[str, Any]]:
    """A user's JSON file of arguments for `Config.changing`."""
    sections = TypeAdapter(dict[Literal["encoders", "network", "training"], dict[str, Any]])
    try:
        return dict(sections.validate_python(json.loads(path.read_bytes())).items())
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise SaanError(f"{path} is not a file of settings: {problem}.") from error


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"]])


def preset_config(preset: Preset = "default", language: Language = "en") -> Config:
    config = Config(preset=preset, language=language)
    if preset == "default":
        return config
    towers = {
        "en": {"bert": BERT_EN, "clip_text_kind": "openai"},
        "zh": {"bert": BERT_ZH, "clip_text_kind": "taiyi", "clip_text": TAIYI, "clip": CLIP_L14},
    }
    return config.changing(
        encoders={
            **towers[language],
            "resnet": RESNET,
            "max_tokens": 31,
            "resnet_size": 224,
            "regions": "faster-rcnn",
            "region_features": "cropped",
            "detector_size": 800,
        },
        network={
            "width": 768,
            "heads": 8,
            "feedforward": 2048,
            "as_printed": True,
            "clip_tuning": "full",
            "linear_path": False,
        },
        training={
            "learning_rate": 1e-5,
            "weight_decay": 0.0,
            "batch_size": 64 if language == "zh" else 32,
            "max_epochs": 100,
            "validation_share": 0.1,
            "calibrate": False,
            "modality_dropout": 0.0,
            "posts_per_picture": None,
            "reweight": False,
            "average_weights": False,
        },
    )
