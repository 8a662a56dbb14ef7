"""The process that `frames_of` starts: a file comes in, and its frames go out as JSON."""

import base64
import json
import os
import sys

from saan.content.video.decoding import animation_samples, video_samples
from saan.content.video.scenes import covering_frames
from saan.errors import RowError
from saan.file_kinds import VIDEO_START
from saan.limits import MAX_VIDEO_DECODING_BYTES, MAX_VIDEO_DECODING_SECONDS


def main(dense: bool) -> None:
    _limit_resources()
    # OpenCV and FFmpeg may print to standard output.
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    data = sys.stdin.buffer.read()
    sample = video_samples if VIDEO_START.match(data) else animation_samples
    with output:
        try:
            frames = covering_frames(sample(data, dense), dense)
        except RowError as error:
            json.dump({"error": [error.reason, error.detail]}, output)
        else:
            json.dump({"frames": [(at, base64.b64encode(jpeg).decode()) for at, jpeg in frames]}, output)


def _limit_resources() -> None:
    """A header may lie about the frames' size, and the run that keeps the time may have been killed."""
    if sys.platform != "linux":
        return
    import resource

    wanted = {
        resource.RLIMIT_DATA: MAX_VIDEO_DECODING_BYTES,
        resource.RLIMIT_CPU: MAX_VIDEO_DECODING_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in wanted.items():
        present = [bound for bound in resource.getrlimit(kind) if bound != resource.RLIM_INFINITY]
        resource.setrlimit(kind, (min([limit, *present]),) * 2)


if __name__ == "__main__":
    main(dense=sys.argv[1] == "dense")
