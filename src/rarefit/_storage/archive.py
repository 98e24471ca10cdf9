"""The file: a zip of ``model.json`` and raw arrays, with a checksum as its comment."""

import io
import json
import os
import shutil
import stat
import uuid
import zipfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from rarefit._storage import format_1, values
from rarefit._types import Record

FORMAT = 2

_HEADER = "model.json"
_CHECKSUM_LENGTH = 8
_OWNER_ONLY = 0o600
_AS_UMASK_ALLOWS = 0o666


class NewerFormatError(ValueError):
    pass


def write(path: str | os.PathLike[str], record: Record) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    buffers: list[bytes] = []
    content = values.encode(record, buffers)
    header = json.dumps({"format_version": FORMAT, "content": content}, allow_nan=False)
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        archive.comment = bytes(_CHECKSUM_LENGTH)
        # A plain ZipInfo has a fixed date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for number, buffer in enumerate(buffers):
            archive.writestr(zipfile.ZipInfo(f"arrays/{number}"), buffer)
    body = memory.getbuffer()[:-_CHECKSUM_LENGTH]

    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        # Access is checked on opening, so even an empty draft must be no more open than the file.
        is_replacing = target.exists()
        mode = _OWNER_ONLY if is_replacing else _AS_UMASK_ALLOWS
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if is_replacing:
                _copy_access(target, draft)
            file.writelines([body, _checksum(body)])
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.chmod(_OWNER_ONLY)  # Windows deletes no read-only file
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(source: Path, draft: Path) -> None:
    """Give the draft the mode and ACL of `source`, and its owner and group where allowed."""
    old, new = source.stat(), draft.stat()
    if new.st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            # The members of another group get only what everyone had.
            draft.chmod(old.st_mode & ~stat.S_IRWXG | (old.st_mode & stat.S_IRWXO) << 3)
            return
    shutil.copystat(source, draft)  # the write that follows renews the time
    if new.st_uid != old.st_uid:
        with suppress(OSError):  # only root may give a file away
            os.chown(draft, old.st_uid, -1)


def read(data: bytes) -> Record:
    """What `write` was given, in this release's format."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        # Nothing is compressed, so nothing read can be larger than the file.
        stored = sum(member.compress_size for member in members)
        if stored > len(data) or any(member.compress_type for member in members):
            raise ValueError("its members are compressed or overlap")
        header = json.loads(archive.read(_HEADER))
        if header["format_version"] > FORMAT:
            raise NewerFormatError(
                f"This model has format {header['format_version']}, from a newer rarefit; this "
                f"one reads up to format {FORMAT}. Upgrade rarefit."
            )
        if _checksum(memoryview(data)[:-_CHECKSUM_LENGTH]) != archive.comment:
            raise ValueError("its checksum is wrong")
        buffers = [archive.read(f"arrays/{n}") for n in range(len(members) - 1)]
    content = values.decode(header["content"], buffers)
    return format_1.migrate(content) if header["format_version"] == 1 else content


def _checksum(body: memoryview) -> bytes:
    return b"%08x" % zlib.crc32(body)
