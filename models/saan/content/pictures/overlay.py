"""How much of their detail two pictures share, when one is laid over the other."""

import math
from contextlib import suppress

import cv2
import numpy as np

_CELL = 12
# They are compared at this share of the coarser one's resolution.
_SCALE = 0.8
# In grey levels a pixel: a cell with weaker slopes is blank, and says nothing.
_BLANK = 1.5
_LEAST_CORRELATION = 0.6
_LEAST_SHOWN = 0.35
_LEAST_CELLS = 6
# Screenshots of one app differ only in a little ink on a plain ground, so such a cell counts many times.
_INK_WEIGHT = 8
# A watermark leaves this share of the known slopes, and adds less than this share of the power of ink.
_KEPT = 0.4
_FAINT = 0.75
_ADDED_INK_WEIGHT = 2
# A logo lies within this share of each side, and shifts a plain ground by so many grey levels.
_CORNER = 0.3
_LOGO_LEVELS = 25
_LITTLE = 0.1
_EXCUSED = 0.05
_FLAT = 0.7
_FLAT_IN_A_SCREENSHOT = 0.62
_PLAIN_SHARE = 0.2
# These only order known crops of one photo: first by how much of the post's picture they hold.
_UNEXPLAINED_PENALTY = 0.01
_UNSHOWN_PENALTY = 0.0005
_MARGIN = 5
_SHARPER_BY = 1.2
_MOST_BLURS = 6


def shared_detail(known: np.ndarray, seen: np.ndarray, transform: np.ndarray) -> float:
    """From 0 to 1, for grey pictures. `transform` takes the known picture's points to the seen one's."""
    zoom = float(np.hypot(*transform[:, 0]))
    scale = _SCALE * min(1, zoom)
    known, known_frame = _resized(known, scale)
    seen, seen_frame = _resized(seen, scale / zoom)
    warp = (seen_frame @ np.vstack([transform, [0, 0, 1]]) @ np.linalg.inv(known_frame))[:2]
    warp = _refined(known, seen, warp.astype(np.float32))
    size, flags = known.shape[::-1], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(seen, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones_like(seen), warp, size, flags=cv2.WARP_INVERSE_MAP)
    # At an edge, one picture may have a frame where the other ends.
    inside = cv2.erode((covered > 0.99).astype(np.uint8), np.ones((7, 7), np.uint8), borderValue=0)
    known, laid = _equally_sharp(known, laid, inside)
    unexplained, unshown = max(1 - covered.sum() / seen.size, 0), 1 - covered.mean()
    penalty = float(_UNEXPLAINED_PENALTY * unexplained + _UNSHOWN_PENALTY * unshown)
    return _agreement(known, laid, inside.astype(np.float32)) * (1 - penalty)


def edge_to_edge(known: np.ndarray, seen: np.ndarray) -> float:
    down, across = np.divide(seen.shape, known.shape)
    return shared_detail(known, seen, np.array([[across, 0, 0], [0, down, 0]]))


def _resized(grey: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """With the [3, 3] matrix that takes old points to new."""
    height, width = (max(round(side * scale), _CELL) for side in grey.shape)
    x, y = width / grey.shape[1], height / grey.shape[0]
    resized = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return resized, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _refined(known: np.ndarray, seen: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Corners place a picture to within a pixel or two, which is too coarse for small print."""
    steps = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    # Fine detail leads, away from the edges: a frame's strong outline would pull the picture aside.
    ours, theirs = (grey - cv2.blur(grey, (11, 11)) for grey in (known, seen))
    inset = np.array([[1, 0, _MARGIN], [0, 1, _MARGIN], [0, 0, 1]], np.float32)
    ours = ours[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    with suppress(cv2.error):  # The pictures have too little in common.
        _, refined = cv2.findTransformECC(ours, theirs, warp @ inset, cv2.MOTION_AFFINE, steps)
        return refined @ np.linalg.inv(inset)
    return warp


def _equally_sharp(first: np.ndarray, second: np.ndarray, inside: np.ndarray) -> list[np.ndarray]:
    """Blurs the sharper one, since a small copy lacks detail that the large one has."""

    def sharpness(grey: np.ndarray) -> float:
        smooth = cv2.GaussianBlur(grey, (0, 0), 1)
        fine, coarse = grey - smooth, smooth - cv2.GaussianBlur(smooth, (0, 0), 2)
        return cv2.norm(fine, cv2.NORM_L1, inside) / (cv2.norm(coarse, cv2.NORM_L1, inside) + 1e-6)

    pair = [first, second]
    sharper = int(sharpness(second) > sharpness(first))
    wanted = _SHARPER_BY * sharpness(pair[1 - sharper])
    for _ in range(_MOST_BLURS):
        if sharpness(pair[sharper]) <= wanted:
            break
        pair[sharper] = cv2.GaussianBlur(pair[sharper], (0, 0), 0.6)
    return pair


def _agreement(known: np.ndarray, laid: np.ndarray, inside: np.ndarray) -> float:
    whole, theirs = _slopes(known), _slopes(laid) * inside
    ours = whole * inside
    our_power, shared = _cells(ours**2), _cells(ours * theirs)
    our_detail = our_power.sum(0) > _BLANK**2
    all_detail = _cells(whole**2).sum(0) > _BLANK**2
    if our_detail.sum() < max(_LEAST_CELLS, _LEAST_SHOWN * all_detail.sum()):
        return 0
    # A filter or a faded copy changes the contrast everywhere alike.
    gain = np.clip(np.median(shared.sum(0)[our_detail] / our_power.sum(0)[our_detail]), 0.3, 3)
    their_power, shared = _cells(theirs**2) / gain**2, shared / gain
    # Across and down are judged apart, since any two lines of text agree in their rows.
    power = our_power + their_power
    slack = _BLANK**2 + 0.02 * power.sum(0)
    differs = (power - 2 * shared > (1 - _LEAST_CORRELATION) * power + slack).any(0)
    agreeing = (our_detail & ~differs).sum()
    # Under a watermark the known detail is still there, with more on top.
    is_kept = (shared > _KEPT * our_power - slack / 2).all(0)
    is_ink = differs & _on_plain_ground(whole) & _on_plain_ground(theirs)
    if _is_flat(whole).mean() < _FLAT_IN_A_SCREENSHOT:  # Letters added to a photo's sky leave it that photo.
        is_ink &= ~is_kept
    against = np.select([is_ink & our_detail, is_ink], [_INK_WEIGHT, _ADDED_INK_WEIGHT], differs)
    is_faint = (their_power - shared).sum(0) < _FAINT * np.quantile(our_power.sum(0)[our_detail], 0.9)
    is_watermark = is_kept & (is_faint | ~is_ink)
    rest = _beside_a_logo(against * ~is_watermark, is_ink, (known - laid) * inside)
    # Marks and a logo are excused only where little else differs, or another caption would pass for one.
    excused = rest + _EXCUSED * differs.sum() if rest <= _LITTLE * agreeing else np.inf
    return float(agreeing / max(agreeing + min(excused, against.sum()), 1))


def _beside_a_logo(against: np.ndarray, is_ink: np.ndarray, difference: np.ndarray) -> float:
    """The sum of the cells, less the corner that has most. Other words on the same ground are no logo."""
    is_painted = cv2.dilate(np.abs(_cells(difference[None])[0]), np.ones((3, 3))) > _LOGO_LEVELS
    return against.sum() - max(corner.sum() for corner in _corners(against * (is_painted | ~is_ink)))


def _corners(cells: np.ndarray) -> list[np.ndarray]:
    """Where a channel puts its logo."""
    rows, columns = (math.ceil(_CORNER * side) for side in cells.shape)
    return [cells[::down, ::across][:rows, :columns] for down in (1, -1) for across in (1, -1)]


def _on_plain_ground(slopes: np.ndarray) -> np.ndarray:
    return cv2.blur(_cells(_is_flat(slopes).astype(np.float32))[0], (5, 5)) > _PLAIN_SHARE


def _is_flat(slopes: np.ndarray) -> np.ndarray:
    return np.abs(slopes).sum(0, keepdims=True) < _FLAT


def _slopes(grey: np.ndarray) -> np.ndarray:
    """[2, height, width], across and down."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.7)
    return np.stack([cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])


def _cells(values: np.ndarray) -> np.ndarray:
    """[n, height, width] -> each cell's mean, [n, rows, columns]"""
    size = (values.shape[2] // _CELL, values.shape[1] // _CELL)
    return np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in values])
