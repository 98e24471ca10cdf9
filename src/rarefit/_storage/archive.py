"""The file: a zip of ``model.json`` and raw arrays, with a checksum as its comment."""

import io
import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path

from rarefit._storage import format_1, values
from rarefit._types import Record

FORMAT = 2

_HEADER = "model.json"
_CHECKSUM_LENGTH = 8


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
        with draft.open("xb") as file:
            file.writelines([body, _checksum(body)])
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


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
