"""The limits on attachments, which the client checks before it sends and the server checks again."""

from collections.abc import Sequence

MAX_FILES = 10
MAX_FILE_BYTES = 20 * 2**20
MAX_REQUEST_BYTES = 50 * 2**20
MAX_NAME_BYTES = 200


def size_text(size: int) -> str:
    if size < 1024:
        return "1 byte" if size == 1 else f"{size} bytes"
    return f"{size / 1024:.0f} KiB" if size < 2**20 else f"{round(size / 2**20, 1):g} MiB"


def problem_with_size(name: str, size: int) -> str | None:
    if size > MAX_FILE_BYTES:
        return f"{name} is over the limit of {size_text(MAX_FILE_BYTES)} a file"
    return None


def problem_with_sizes(sizes: Sequence[int]) -> str | None:
    """For all the files of one request."""
    if len(sizes) > MAX_FILES:
        return f"there are {len(sizes)} files; the limit is {MAX_FILES} a request"
    if sum(sizes) > MAX_REQUEST_BYTES:
        return f"the files are {sum(sizes):,} bytes; the limit is {size_text(MAX_REQUEST_BYTES)} a request"
    return None
