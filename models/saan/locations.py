"""Where saan keeps things."""

import os
from pathlib import Path

import platformdirs

STARTER_MODEL = Path(__file__).parent / "starter"


def cache_dir() -> Path:
    return Path(os.environ.get("SAAN_CACHE_DIR") or platformdirs.user_cache_dir("saan")).expanduser()


def embeddings_dir() -> Path:
    return cache_dir() / "embeddings"
