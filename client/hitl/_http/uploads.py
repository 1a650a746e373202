"""Uploading a request's attachments, in flat memory."""

import hashlib
import io
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlencode

from hitl._http.retry import CALL_SECONDS, Flow, RetryingCaller
from hitl.errors import Refused
from hitl.shared.attachments import MAX_FILES, problem_with_size, problem_with_sizes
from hitl.shared.constants import Code

# A path, or a name with the file's bytes.
Attachment = str | os.PathLike[str] | tuple[str, bytes]
_PIECE_BYTES = 64 * 1024


class FileBody:
    """The first `size` bytes of an open file, so that a log may go on growing. Each attempt reads it anew."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name = name
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for piece in self:
            digest.update(piece)
        return digest.hexdigest()

    def __iter__(self) -> Iterator[bytes]:
        for start in range(0, self.size, _PIECE_BYTES):
            wanted = min(_PIECE_BYTES, self.size - start)
            self._file.seek(start)
            # If the file has shrunk, the padding lets the call finish, and the server refuses its hash.
            yield self._file.read(wanted).ljust(wanted)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self:
            yield piece


def upload(caller: RetryingCaller, attachments: Sequence[Attachment]) -> Flow[list[str]]:
    """Returns the uploads' ids. Every file is opened and measured before the first is sent."""
    if not isinstance(attachments, list | tuple):
        raise Refused(Code.INVALID, "attachments: give a list of paths, or of (name, bytes)")
    if len(attachments) > MAX_FILES:
        raise Refused(Code.TOO_LARGE, f"attachments: {problem_with_sizes([0] * len(attachments))}")
    with ExitStack() as files:
        bodies = [_open(each, files) for each in attachments]
        problems = [problem_with_size(each.name, each.size) for each in bodies]
        for problem in filter(None, [*problems, problem_with_sizes([each.size for each in bodies])]):
            raise Refused(Code.TOO_LARGE, f"attachments: {problem}")
        ids = []
        for body in bodies:
            query = urlencode({"name": body.name, "sha256": body.sha256()}, errors="replace")
            path = f"/v1/attachments?{query}"
            # The network may still hold much of the file when the last piece has been handed to it.
            call = caller.call_with_retry("POST", path, body, lambda made: str(made["id"]), CALL_SECONDS)
            ids.append((yield from call))
        return ids


def _open(attachment: Attachment, files: ExitStack) -> FileBody:
    match attachment:
        case (str(name), bytes(data)):
            return FileBody(name, io.BytesIO(data))
        case str() | os.PathLike():
            path = Path(attachment)
        case _:
            given = type(attachment).__name__
            raise Refused(Code.INVALID, f"attachments: each is a path or (name, bytes), not a {given}")
    try:
        # A pipe could not be read again for a retry, and opening one may block.
        if path.exists() and not path.is_file():
            raise Refused(Code.INVALID, f"attachments: {path} is a folder, a pipe or a device; give a file")
        return FileBody(path.name, files.enter_context(path.open("rb")))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Refused(Code.INVALID, f"attachments: cannot read {path}: {cause}") from None
