"""Times and hashes as text, the same in the API, the audit log and the database."""

import hashlib
from datetime import UTC, datetime
from functools import lru_cache


@lru_cache(maxsize=1024)  # Each answer about a request repeats its times.
def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
