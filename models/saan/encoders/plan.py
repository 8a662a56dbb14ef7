"""How the pipeline spreads its work over threads and processes."""

from dataclasses import dataclass
from typing import Self

from saan.hardware import Hardware

_BATCHES_FOR_A_CPU_LANE = 6
# More threads than this would wait on the interpreter lock.
_MAX_CPU_LANES = 8
_MAX_WORKERS = 32


@dataclass(frozen=True)
class WorkPlan:
    # A lane is a thread that runs encoders.
    lanes: int
    lane_threads: int
    chunk_rows: int
    workers: int = 0
    # The most pictures that a decoding thread takes at once.
    pictures_together: int = 1
    # Chunks that are decoded while the caller's thread is busy.
    chunks_ahead: int = 0

    @classmethod
    def for_cpu(cls, hardware: Hardware) -> Self:
        """Batches side by side on few threads each beat one batch on all: no core waits for another."""
        lanes = min(hardware.cores, _MAX_CPU_LANES)
        return cls(lanes, hardware.cores // lanes, hardware.batch_size * _BATCHES_FOR_A_CPU_LANE * lanes)

    @classmethod
    def for_gpu(cls, hardware: Hardware) -> Self:
        """The cores are for decoding. One lane keeps the GPU busy while the other stores its features."""
        return cls(
            lanes=2,
            lane_threads=1,
            chunk_rows=4 * hardware.batch_size,
            workers=min(hardware.cores + 2, _MAX_WORKERS),
            pictures_together=32,
            chunks_ahead=1,
        )


def plan_for(hardware: Hardware) -> WorkPlan:
    return WorkPlan.for_cpu(hardware) if hardware.device.type == "cpu" else WorkPlan.for_gpu(hardware)
