"""A command's standard input, read beforehand so that the command gets only what people were shown."""

import hashlib
import os
import re
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from hitl._gate.argument_snapshot import text_of
from hitl.errors import Refused
from hitl.shared.constants import Code

MAX_PIPED_BYTES = 256 << 20
MAX_SHOWN_BYTES = 500_000
# A pipe that has started and then stalls for this long is assumed never to end.
MAX_STALL_SECONDS = 10
_CHUNK_BYTES = 1 << 20
# As in `docker login --password-stdin`, `gh secret set NAME` and `chpasswd`.
_TAKES_A_SECRET = re.compile(r"(?i)passw|passphrase|secret|token")


class Input:
    """Input that the command inherits unchecked, such as a terminal. The subclasses read and check it."""

    # The whole input, if it is shown.
    text: str | None = None
    # Its size and hash, unless it is empty.
    summary: str | None = None

    def read(self, timeout: float | None) -> None:
        """Waits `timeout` seconds for input to begin, or with None for as long as it takes."""

    def is_silent(self) -> bool:
        """Whether a pipe is open, but has given nothing."""
        return False

    def arrived_late(self) -> bool:
        """Whether input has begun since `read` gave up waiting for it."""
        return False

    def on_arrival(self, callback: Callable[[], None]) -> None:
        """Calls back, from another thread, if input comes late."""

    def change(self) -> str | None:
        return None

    def for_command(self) -> int | None:
        """The `stdin` to start the command with."""
        return None


class _FileInput(Input):
    """A redirected file is read in place, as it may be large, and so is checked again before the start."""

    def read(self, timeout: float | None) -> None:
        self.text, self.summary = _contents(0)

    def change(self) -> str | None:
        return None if _contents(0)[1] == self.summary else "its input has changed"


class _PipedInput(Input):
    """A thread copies the pipe to a temporary file, as not every system can wait on a pipe with a timeout."""

    def __init__(self) -> None:
        self._copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._size = 0
        self._problem: str | None = None
        self._begun = threading.Event()
        self._ended = threading.Event()
        self._was_read = False
        threading.Thread(target=self._copy_pipe, daemon=True).start()

    def read(self, timeout: float | None) -> None:
        if not self._begun.wait(timeout):
            return
        size = self._size
        while not self._ended.wait(None if timeout is None else MAX_STALL_SECONDS):
            if self._size == size:
                self._problem = f"has stalled for {MAX_STALL_SECONDS}s. Give --bind - to wait for its end"
                break
            size = self._size
        if self._problem:
            raise Refused(
                Code.INVALID, f"the piped input {self._problem}, or give --no-bind - to pass it on unchecked"
            )
        self._copy.seek(0)
        self.text, self.summary = _contents(self._copy.fileno())
        self._was_read = True

    def is_silent(self) -> bool:
        return not self._was_read

    def arrived_late(self) -> bool:
        return not self._was_read and self._size > 0

    def on_arrival(self, callback: Callable[[], None]) -> None:
        def watch() -> None:
            self._begun.wait()
            if self.arrived_late():
                callback()

        threading.Thread(target=watch, daemon=True).start()

    def for_command(self) -> int:
        return self._copy.fileno() if self._was_read else subprocess.DEVNULL

    def _copy_pipe(self) -> None:
        try:
            while chunk := _next_chunk():
                self._size += len(chunk)
                self._begun.set()
                if self._size > MAX_PIPED_BYTES:
                    self._problem = f"is over {MAX_PIPED_BYTES >> 20} MiB. Redirect it from a file"
                    break
                while chunk:
                    chunk = chunk[self._copy.write(chunk) :]
        except OSError as error:
            self._problem = f"cannot be kept ({error.strerror}). Redirect it from a file"
        finally:
            self._begun.set()
            self._ended.set()


def standard_input() -> Input:
    try:
        mode = os.fstat(0).st_mode
        os.read(0, 0)  # It may be closed, or open only for writing, as under nohup.
    except OSError:
        return Input()
    if os.isatty(0):
        return Input()
    return _FileInput() if stat.S_ISREG(mode) else _PipedInput()


def may_be_secret(command: Sequence[str]) -> bool:
    return any(_TAKES_A_SECRET.search(word) for word in command)


def _next_chunk() -> bytes:
    while True:
        # Avoid sys.stdin, because the interpreter crashes on exit if a thread holds its lock.
        with suppress(BlockingIOError):
            return os.read(0, _CHUNK_BYTES)
        time.sleep(0.05)


def _contents(descriptor: int) -> tuple[str | None, str | None]:
    """Returns the text and the summary of the rest of a file, without moving its position."""
    start = os.lseek(descriptor, 0, os.SEEK_CUR)
    digest, size, head = hashlib.sha256(), 0, b""
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        digest.update(chunk)
        size += len(chunk)
        if size <= MAX_SHOWN_BYTES:
            head += chunk
    os.lseek(descriptor, start, os.SEEK_SET)
    if not size:
        return None, None
    return text_of(head) if size <= MAX_SHOWN_BYTES else None, f"{size:,} bytes, sha256 {digest.hexdigest()}"
