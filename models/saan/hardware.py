"""Which device and precision to run on."""

import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import joblib
import torch

from saan import int8
from saan.errors import SaanError

Item = TypeVar("Item")
Done = TypeVar("Done")

_FLOAT_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_INSTALL = (
    "Install the build of torch that fits the card and its driver: a V100 or an older card, or a driver "
    "before 580, needs the build for CUDA 12.6. See https://pytorch.org/get-started/locally/."
)
# Threads take turns, or one's batches would shrink for memory that another holds only for a moment.
_gpu_turn = threading.Lock()


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    batch_size: int
    cores: int

    @property
    def dtype(self) -> torch.dtype:
        """The encoders' float type. Under int8, which only the transformers use, it is the fastest one."""
        return _FLOAT_TYPES[_fastest_float(self.device) if self.precision == "int8" else self.precision]

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return f"{self.device} ({torch.cuda.get_device_name(self.device)})"
        return f"cpu ({self.cores} core{'s' * (self.cores > 1)})"


def choose_hardware(
    device: str = "auto", precision: str = "auto", batch_size: int | None = None, *, training: bool = False
) -> Hardware:
    chosen = _find_device(device)
    # joblib knows about container limits; torch knows about OMP_NUM_THREADS.
    cores = min(joblib.cpu_count(), torch.get_num_threads())
    torch.set_num_threads(cores)
    precision = _find_precision(precision, chosen, training=training)
    if chosen.type == "cuda":
        _set_up_cuda()
    if batch_size is None:
        batch_size = 256 if chosen.type == "cuda" else 8
    return Hardware(chosen, precision, batch_size, cores)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class ShrinkingBatches:
    """Runs a step in batches that halve, for good, whenever the device's memory runs out."""

    def __init__(self, device: torch.device, largest: int | None = None) -> None:
        self._largest = largest
        self._turn = _gpu_turn if device.type == "cuda" else nullcontext()

    def run(self, step: Callable[[Sequence[Item]], Sequence[Done]], items: Sequence[Item]) -> list[Done]:
        done: list[Done] = []
        while batch := items[len(done) : len(done) + (self._largest or len(items))]:
            try:
                with self._turn:
                    done += step(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise SaanError("The GPU has too little free memory for one post.") from error
                self._largest = len(batch) // 2
        return done


def _find_device(name: str) -> torch.device:
    if name == "auto":
        return _best_device()
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise SaanError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda":
        _try_cuda(device)
    return device


@cache
def _best_device() -> torch.device:
    # Unlike `is_available`, this counts a card whose driver is too old.
    if torch.cuda.device_count():
        try:
            _try_cuda(torch.device("cuda"))
            return torch.device("cuda")
        except SaanError as error:
            print(f"Running on the CPU. {error}", file=sys.stderr)
    return torch.device("cpu")


def _try_cuda(device: torch.device) -> None:
    """torch lists cards for which it has no kernels, so only running one shows that a card works."""
    if not torch.backends.cuda.is_built():
        raise SaanError(f"Device {device} is not present: this torch was built without CUDA. {_INSTALL}")
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise SaanError(f"Device {device} is not present: torch sees {count} CUDA devices.")
    try:
        square = torch.ones(8, 8, device=device)
        (square @ square).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        is_taken = re.search("out of memory|busy|ALLOC_FAILED", reason)
        remedy = "Free the card, or choose another with --device." if is_taken else _INSTALL
        raise SaanError(f"torch {torch.__version__} cannot use {device}: {reason}. {remedy}") from error


def _set_up_cuda() -> None:
    # TF32 keeps 10 bits, and what runs in fp32 here does so because it needs more.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    # cuDNN's attention builds a plan for each new shape, and texts come in hundreds.
    torch.backends.cuda.enable_cudnn_sdp(False)


def _find_precision(name: str, device: torch.device, *, training: bool) -> str:
    if name in _FLOAT_TYPES:
        return name
    if name not in ("auto", "int8"):
        raise SaanError(f"Unknown precision {name!r}. Use auto, fp32, bf16, fp16 or int8.")
    if training:
        # A model learns from float features, so that it does not learn their rounding.
        return _fastest_float(device)
    if name == "auto":
        return "int8" if _has_int8(device) and _int8_works() else _fastest_float(device)
    if not _has_int8(device):
        raise SaanError("int8 runs only on an x86 CPU with AVX2. Use --precision auto.")
    if failure := _int8_failure():
        raise SaanError(f"{failure} Use --precision auto.")
    return name


@cache
def _int8_works() -> bool:
    if failure := _int8_failure():
        print(f"Running in floats, which is slower. {failure}", file=sys.stderr)
    return not failure


def _int8_failure() -> str | None:
    problem = int8.trial_problem()
    return problem and f"int8 does not work with torch {torch.__version__}: {problem}."


def _fastest_float(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    # "bf16" is ARM's name. Without oneDNN, as on a Mac, torch has no fast kernels for it.
    return "bf16" if _onednn_can_use("avx512_bf16") or _onednn_can_use("bf16") else "fp32"


def _has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and _onednn_can_use("avx2")


def _onednn_can_use(instructions: str) -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(instructions))
