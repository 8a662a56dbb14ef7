"""A known frame as it would look a moment later."""

import cv2
import numpy as np

# In pixels. Flow this smooth follows a camera, and cannot turn one face or word into another.
_SMOOTHING = 6


def moved_towards(known: np.ndarray, seen: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Grey pictures. `transform` takes the known one's points to the seen one's, but for parallax."""
    height, width = known.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(seen, transform, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    points = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(
        laid, known, np.zeros_like(points)
    )
    sources = points + cv2.GaussianBlur(flow, (0, 0), _SMOOTHING)
    across, down = sources[..., 0].copy(), sources[..., 1].copy()
    return cv2.remap(known, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
