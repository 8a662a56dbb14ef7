"""RapidOCR's two networks: one finds lines of text, and one reads a line. Any thread may call them."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from saan.errors import SaanError

LINE_HEIGHT = 48
_MODELS = Path(str(files("rapidocr") / "models"))
BUNDLED_RECOGNISER = _MODELS / "PP-OCRv6_rec_small.onnx"
_DETECTOR = _MODELS / "PP-OCRv6_det_small.onnx"


class Reading(NamedTuple):
    text: str
    confidence: float


class Detector:
    def __init__(self) -> None:
        settings = {"Det.limit_type": "max", "Det.limit_side_len": 10**5, "Det.use_dilation": False}
        self._engine = _engine({"Global.use_rec": False, "Det.model_path": str(_DETECTOR), **settings})

    def find(self, pixels: np.ndarray) -> np.ndarray:
        """BGR pixels, whose sides are multiples of 32 -> each line's corners, clockwise: [lines, 4, 2]"""
        boxes = self._engine(pixels).boxes
        return np.empty((0, 4, 2)) if boxes is None else boxes


class Recogniser:
    def __init__(self, model: Path) -> None:
        settings = {"Rec.model_path": str(model), "Rec.rec_img_shape": [3, LINE_HEIGHT, LINE_HEIGHT]}
        # RapidOCR then turns the letters round, since the network reads from left to right.
        language = {"Rec.lang_type": "arabic"} if model.name.startswith("arabic") else {}
        self._engine = _engine({"Global.use_det": False, **settings, **language})
        try:
            _require_alphabet(model)
            self.read(np.zeros((LINE_HEIGHT, LINE_HEIGHT, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors have no common type.
            reason = str(error).strip().splitlines()[-1][:300]
            raise SaanError(f"Cannot use {model} as a RapidOCR recognition model: {reason}") from error

    def read(self, line: np.ndarray) -> Reading:
        result = self._engine(line)
        return Reading(result.txts[0].strip(), float(result.scores[0]))


def _engine(settings: dict[str, Any]) -> Any:
    # ONNX Runtime reports to its maker unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)  # Pictures are read side by side.
    common = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
    }
    return RapidOCR(params=common | settings)


def _require_alphabet(model: Path) -> None:
    """RapidOCR would download a list of letters for a model that has none."""
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(model, options, providers=["CPUExecutionProvider"])
    if "character" not in session.get_modelmeta().custom_metadata_map:
        raise ValueError("it holds no list of characters")
