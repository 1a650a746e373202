"""Running one shell command: its output streamed, its tail kept, and its process group ended on demand."""

import asyncio
import codecs
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

from hitl._http.base_client import child_environment
from hitl.shared.safe_text import safe
from hitl.workflow.reaper import GRACE_SECONDS, Reaper, signal_group

_MAX_OUTPUT_KEPT = 40_000
_TRUNCATION_NOTICE = "[earlier output left out]\n"
# A background process may keep the output pipe open for ever, so stop reading after this long.
_DRAIN_SECONDS = 1
_CANNOT_START = 126
# Linux allows a variable 128 KiB, and a character takes up to four bytes.
_MAX_VARIABLE_LENGTH = 30_000


@dataclass(frozen=True)
class Result:
    code: int
    output: str


def tail(text: str, length: int) -> str:
    return text if len(text) <= length else _TRUNCATION_NOTICE + text[-length:]


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, label: str) -> None:
        self.exited, self.drained = asyncio.Event(), asyncio.Event()
        self._kept = ""
        self._was_cut = False
        self._label = label
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished_line = ""

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        text = self._decoder.decode(data)
        self._was_cut = self._was_cut or len(self._kept) + len(text) > _MAX_OUTPUT_KEPT
        self._kept = (self._kept + text)[-_MAX_OUTPUT_KEPT:]
        lines, newline, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
        if newline:
            self._show(lines + newline)
        if len(self._unfinished_line) > _MAX_OUTPUT_KEPT:
            self.flush()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def output(self) -> str:
        """Returns the end of the output, masked first because half a secret would not be recognised."""
        masked = safe(self._kept)
        if not self._was_cut:
            return tail(masked.rstrip(), _MAX_OUTPUT_KEPT // 2)
        # What was kept may itself begin in the middle of a secret, so its first half is never shown.
        second_half = masked[len(safe(self._kept[: _MAX_OUTPUT_KEPT // 2])) :]
        return _TRUNCATION_NOTICE + second_half.rstrip()[-_MAX_OUTPUT_KEPT // 2 :]

    def flush(self) -> None:
        if self._unfinished_line:
            self._show(self._unfinished_line)
            self._unfinished_line = ""

    def _show(self, lines: str) -> None:
        shown = safe(lines).removesuffix("\n").split("\n")
        click.echo("\n".join(f"{self._label} | {line}" for line in shown), err=True)


async def run_command(
    command: str, label: str, folder: Path, variables: dict[str, str], reaper: Reaper
) -> Result:
    listener = _Listener(safe(label))
    fitted = {name: value.replace("\0", "")[-_MAX_VARIABLE_LENGTH:] for name, value in variables.items()}
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_shell(
            lambda: listener,
            reaper.watched(command),
            cwd=folder,
            env=child_environment() | fitted,
            stdin=reaper.pipe,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    )
    try:
        # If cancelled during the start, asyncio would kill the shell and leave its children running.
        process, _ = await asyncio.shield(starting)
        await listener.exited.wait()
        await _wait_up_to(_DRAIN_SECONDS, listener.drained)
    except OSError as error:
        return Result(_CANNOT_START, f"It could not be started: {error}")
    except asyncio.CancelledError:
        with suppress(OSError):
            await _terminate((await starting)[0], listener)
        raise
    finally:
        if starting.done() and not (starting.cancelled() or starting.exception()):
            reaper.release(starting.result()[0].get_pid())
    code = process.get_returncode()
    assert code is not None
    process.close()
    listener.flush()
    return Result(code, listener.output())


async def _terminate(process: asyncio.SubprocessTransport, listener: _Listener) -> None:
    signal_group(process.get_pid(), signal.SIGTERM)
    try:
        await _wait_up_to(GRACE_SECONDS, listener.exited, listener.drained)
    finally:
        signal_group(process.get_pid(), signal.SIGKILL)
    await _wait_up_to(_DRAIN_SECONDS, listener.exited)
    process.close()
    listener.flush()


async def _wait_up_to(seconds: float, *events: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
