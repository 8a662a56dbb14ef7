"""A video's frames. A process of its own decodes them, so no file can hang or crash a run."""

import base64
import json
import subprocess
from typing import NamedTuple

from saan.errors import RowError
from saan.limits import MAX_VIDEO_DECODING_SECONDS
from saan.processes import module_command, module_environment

# Raise this with any change to the frames of a given file, so that cached ones are not used.
FRAMES_VERSION = 1


class Frame(NamedTuple):
    seconds: float
    jpeg: bytes


def frames_of(data: bytes, *, dense: bool = False) -> list[Frame]:
    """At least one, in order. `dense` takes enough that a still from any moment is near one of them."""
    command = [*module_command("saan.content.video.worker"), "dense" if dense else "sparse"]
    try:
        worker = subprocess.run(
            command,
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=module_environment(),
            timeout=MAX_VIDEO_DECODING_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired as error:
        limit = f"the limit is {MAX_VIDEO_DECODING_SECONDS} s"
        raise RowError("video takes too long to decode", limit, retryable=True) from error
    except subprocess.CalledProcessError as error:
        # The file need not be at fault: the system may have ended the process.
        raise RowError("video's decoder broke off", f"status {error.returncode}", retryable=True) from error
    answer = json.loads(worker.stdout)
    if "error" in answer:
        raise RowError(*answer["error"])
    return [Frame(seconds, base64.b64decode(jpeg)) for seconds, jpeg in answer["frames"]]
