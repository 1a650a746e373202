"""Telling a file from a copy of it."""

import ctypes
import os
import struct
import sys
from pathlib import Path

# From statx(2).
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def file_identity(path: Path) -> str:
    """A string that differs for a copy of the file, but survives a rename, a new owner and a new mount.

    The device is left out, because a container's may change at every start. The time of birth is included,
    because a file that replaces a deleted one is often given the same inode.
    """
    status = path.stat()
    born = _linux_birth_time(path) if sys.platform == "linux" else getattr(status, "st_birthtime", 0)
    return f"{status.st_ino}@{born}"


def _linux_birth_time(path: Path) -> int:
    """The file's creation time in nanoseconds, or 0 if it is not recorded. `os.stat` does not give it."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return 0
    (mask,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
