"""Getting a picture's bytes from where its post points, under the operator's rules."""

import os
import posixpath
import stat
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from saan.content.pictures.access import PictureAccess
from saan.content.pictures.sizes import check_size
from saan.errors import RowError
from saan.limits import MAX_PICTURE_BYTES
from saan.uris import is_uri, is_web_address, resolve, without_query, without_secrets

CONCURRENT_DOWNLOADS = 16


def load_picture(source: bytes | str | RowError, base: str, access: PictureAccess) -> bytes:
    if isinstance(source, RowError):
        raise source.detached()
    if isinstance(source, bytes):
        check_size(len(source), source)
        return source
    if is_web_address(source):
        if not access.fetch_urls:
            raise RowError("picture is a URL, which is fetched only with --fetch-urls", retryable=True)
        from saan.content.pictures.fetch import fetch  # aiohttp takes a while to import.

        return fetch(source, access)
    base = access.root or base
    try:
        if source.startswith("file://"):
            source = url2pathname(urlsplit(source).path)
        if is_uri(base) and (access.root or not Path(source).is_absolute()):
            return _read_object(source, base, confined=access.root is not None)
        if is_uri(source):
            raise RowError("picture's URI is neither http(s) nor under --image-root", without_secrets(source))
        return _read_file(source, Path(base), confined=access.root is not None)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise RowError("picture file is missing", source, retryable=True) from error
    except OSError as error:
        raise RowError("picture file cannot be read", f"{error.strerror or error}", retryable=True) from error
    except ValueError as error:
        raise RowError("picture's path is not valid", str(error)) from error


def _read_file(name: str, base: Path, *, confined: bool) -> bytes:
    path = base / name
    if "\\" in name and not path.exists():  # Written on Windows.
        path = base / name.replace("\\", "/")
    if confined and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(base)):
        raise RowError("picture is outside --image-root", name)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RowError("picture is not a regular file", name)
    with path.open("rb") as file:
        check_size(status.st_size, file.peek())
        return file.read(status.st_size)


def _read_object(name: str, base: str, *, confined: bool) -> bytes:
    filesystem, folder = resolve(base)
    relative = name.removeprefix(without_query(without_secrets(base)).rstrip("/") + "/")
    path = posixpath.normpath(posixpath.join(folder, relative))
    if is_uri(relative) or (confined and not path.startswith(folder.rstrip("/") + "/")):
        raise RowError("picture is outside --image-root", without_secrets(name))
    with filesystem.open_input_file(path) as file:
        # Only a large file's kind matters, and asking for it takes a request.
        check_size(file.size(), file.read_at(16, 0) if file.size() > MAX_PICTURE_BYTES else b"")
        return file.read()
