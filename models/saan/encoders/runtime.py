"""How to run, as opposed to what to compute."""

from dataclasses import dataclass

from saan.config import RunOptions
from saan.content.pictures.access import PictureAccess
from saan.hardware import Hardware, choose_hardware


@dataclass(frozen=True)
class Runtime:
    hardware: Hardware
    access: PictureAccess = PictureAccess()  # noqa: RUF009 - frozen
    cache_gib: float = 0
    show_progress: bool = False


def make_runtime(
    options: RunOptions, access: PictureAccess, *, training: bool = False, show_progress: bool = False
) -> Runtime:
    hardware = choose_hardware(options.device, options.precision, options.batch_size, training=training)
    return Runtime(hardware, access, options.cache_gib, show_progress)
