"""Starting one of saan's modules as a process. multiprocessing would rerun the user's script."""

import os
import sys


def module_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def module_environment() -> dict[str, str]:
    """For a process that finds what this one imports, and keeps to one core."""
    paths = os.pathsep.join(filter(None, sys.path))
    return os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
