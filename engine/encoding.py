"""Times and hashes as text, the same in the API, the audit log and the database."""

import hashlib
from datetime import UTC, datetime
from functools import lru_cache


@lru_cache(maxsize=1024)  # Each answer about a request repeats its times.
def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def optional_timestamp(moment: float | None) -> str | None:
    return None if moment is None else timestamp(moment)


def timestamp_in_seconds(moment: float) -> str:
    """For people to read."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
