"""The terms of the text index, and conditions on them.

Filters are terms too, so that the index alone answers any search. A term's first letter says what it is.
"""

from dataclasses import dataclass
from functools import lru_cache

from engine.encoding import sha256
from storage.report.words import Word

WORD = "w"
POLICY, TOOL, STATUS, SOURCE, PERSON = "p", "t", "s", "o", "u"
# The requester and assignees, who may see it; and the policy of a request that its leads may see.
VIEWER, ESCALATED = "v", "e"


@dataclass(frozen=True)
class AllOf:
    conditions: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    conditions: tuple["Condition", ...]


Condition = Word | AllOf | AnyOf


@lru_cache(maxsize=4096)
def exact(kind: str, value: str) -> str:
    """It is hashed, since a name may hold characters at which the database would split it."""
    return kind + sha256(value.casefold())[:12]
