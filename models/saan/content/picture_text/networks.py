"""RapidOCR's two networks: one finds lines of text, and one reads a line. Any thread may call them."""

import os
import unicodedata
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import onnx
from rapidocr.utils.utils import reorder_bidi_for_display

from saan.content.picture_text.graphs import allow_any_height, round_to_int8
from saan.errors import SaanError

_MODELS = Path(str(files("rapidocr") / "models"))
BUNDLED_RECOGNISER = _MODELS / "PP-OCRv6_rec_small.onnx"
_DETECTOR = _MODELS / "PP-OCRv6_det_small.onnx"
_LEAST_WIDTH = 48
# Between these, a quick reading is neither sure nor hopeless.
_DOUBTFUL = (0.7, 0.95)

cv2.setNumThreads(1)  # Pictures are read side by side.


class LineReading(NamedTuple):
    text: str
    confidence: float


class _Scale(NamedTuple):
    """The pixels that a line's height takes, down and across, and the share cut off its top and bottom."""

    down: int
    across: int
    margin: float = 0


_FULL = _Scale(48, 48)
_QUICK = _Scale(32, 40, 0.05)


class Detector:
    def __init__(self) -> None:
        network = onnx.load(_DETECTOR)
        round_to_int8(network)
        self._session = _session(network.SerializeToString())
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        self._boxes_in = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6)

    def find(self, pixels: np.ndarray) -> np.ndarray:
        """BGR pixels, whose sides are multiples of 32 -> each line's corners, clockwise: [lines, 4, 2]"""
        boxes, _ = self._boxes_in(_run(self._session, _normalised(pixels)), pixels.shape[:2])
        return boxes.reshape(-1, 4, 2)


class Recogniser:
    def __init__(self, model: Path) -> None:
        self._is_bundled, self._reads_leftwards = model == BUNDLED_RECOGNISER, model.name.startswith("arabic")
        try:
            self._session = _session(_faster_recogniser() if self._is_bundled else model)
            self._decode = _decoder(self._session)
            self.read(np.zeros((1, 1, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors have no common type.
            reason = str(error).strip().splitlines()[-1][:300]
            raise SaanError(f"Cannot use {model} as a RapidOCR recognition model: {reason}") from error

    def read(self, line: np.ndarray) -> LineReading:
        """BGR pixels of any size. Letters are as legible at the quick scale, but Chinese characters less."""
        if self._is_bundled:
            reading = self._read_at(line, _QUICK)
            is_doubtful = _DOUBTFUL[0] < reading.confidence < _DOUBTFUL[1]
            if not (is_doubtful and any(map(is_wide, reading.text))):
                return reading
        return self._read_at(line, _FULL)

    def _read_at(self, line: np.ndarray, scale: _Scale) -> LineReading:
        width = max(round(scale.across * line.shape[1] / len(line)), 16)
        margin = round(scale.margin * len(line))
        line = line[margin : len(line) - margin]
        method = cv2.INTER_AREA if len(line) > scale.down else cv2.INTER_CUBIC
        values = _normalised(cv2.resize(line, (width, scale.down), interpolation=method))
        padded = np.pad(values, [(0, 0)] * 3 + [(0, max(_LEAST_WIDTH - width, 0))])
        [(text, confidence)], _ = self._decode(_run(self._session, padded))
        if self._reads_leftwards:  # The network reads from left to right.
            [text] = reorder_bidi_for_display((text,))
        return LineReading(text.strip(), float(confidence))


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _faster_recogniser() -> bytes:
    network = onnx.load(BUNDLED_RECOGNISER)
    allow_any_height(network)
    round_to_int8(network)
    return network.SerializeToString()


def _session(model: bytes | Path) -> Any:
    # ONNX Runtime reports to its maker unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = 1
    # Pictures come in many shapes, for which these hold on to memory and save no time.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    return InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _decoder(session: Any) -> Any:
    from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode

    if not (alphabet := session.get_modelmeta().custom_metadata_map.get("character")):
        raise ValueError("it holds no list of characters")
    return CTCLabelDecode(alphabet.splitlines())


def _normalised(pixels: np.ndarray) -> np.ndarray:
    """[height, width, 3] -> [1, 3, height, width], from -1 to 1."""
    return cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3)


def _run(session: Any, values: np.ndarray) -> np.ndarray:
    return session.run(None, {session.get_inputs()[0].name: values})[0]
