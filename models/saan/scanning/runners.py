"""Choosing where jobs run."""

from importlib.util import find_spec

from saan.errors import SaanError
from saan.scanning.jobs import JobRunner
from saan.scanning.local_runner import LocalRunner


def choose_runner(name: str, ray_address: str | None = None) -> JobRunner:
    if name == "local":
        return LocalRunner()
    if find_spec("ray") is None:
        raise SaanError(
            "--engine ray needs the extra saan[ray]. In saan's checkout, run: pip install '.[ray]'"
        )
    from saan.scanning.ray_runner import RayRunner

    return RayRunner(ray_address)
