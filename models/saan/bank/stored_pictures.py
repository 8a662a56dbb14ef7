"""The copies of its pictures that a bank keeps, and whether two of them are one picture."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PIL import Image

from saan.bank.store import Bank
from saan.content.keys import picture_key
from saan.content.pictures.decoding import as_jpeg, decode_picture
from saan.content.pictures.fingerprints import are_copies, as_levels, fingerprint
from saan.content.pictures.overlay import edge_to_edge
from saan.content.pictures.pdq import usable_pdq
from saan.content.video.bumpers import may_be_bumper
from saan.content.video.frames import Frame
from saan.encoders.miniatures import GREY_SIDE
from saan.encoders.preparing import grey
from saan.errors import RowError, SaanError

_STORED_SIDE = 448
_ONE_PICTURE = 0.98


class StoredPicture(NamedTuple):
    jpeg: bytes
    pdq: str
    # Of a video, whose first frame this is, all by their hashes.
    frames: Mapping[str, "StoredPicture"] = {}
    may_be_bumper: bool = False


def stored_picture(data: bytes) -> StoredPicture:
    picture = decode_picture(data, _STORED_SIDE)
    return StoredPicture(as_jpeg(picture, 80), usable_pdq(picture).hex())


def stored_video(video: str, frames: Sequence[Frame]) -> StoredPicture:
    times = [frame.seconds for frame in frames]
    names = [video, *(picture_key(frame.jpeg).hex() for frame in frames[1:])]
    copies = {
        name: stored_picture(frame.jpeg)._replace(may_be_bumper=may_be_bumper(frame.seconds, times))
        for name, frame in zip(names, frames, strict=True)
    }
    return copies[video]._replace(frames=copies)


def decoded(bank: Bank, picture: str) -> Image.Image:
    try:
        return decode_picture(bank.jpeg(picture) or b"", GREY_SIDE)
    except RowError as error:
        raise SaanError(f"The bank {bank.folder} is damaged: a stored {error}.") from error


def are_plain_copies(first: bytes, second: bytes) -> bool:
    """Whether the pictures with these fingerprints differ in size and compression only."""
    return bool(are_copies(as_levels(first), as_levels(second)))


def are_one_picture(first: Image.Image, second: Image.Image) -> bool:
    """Whether they are the same from edge to edge, however coarse one of them is."""
    return (
        are_plain_copies(fingerprint(first), fingerprint(second))
        or edge_to_edge(grey(first), grey(second)) >= _ONE_PICTURE
    )
