"""Constants that the client and the server share: statuses, error codes, token prefixes and limits."""

from enum import StrEnum

DEFAULT_PORT = 8470
CALLER_TOKEN_PREFIX = "hitl_c_"
PERSON_TOKEN_PREFIX = "hitl_p_"
REDEEM_TOKEN_PREFIX = "hitl_r_"
MAX_CALL_BYTES = 4 * 1024 * 1024
DETAILS_FORMATS = ("text", "markdown", "diff", "terraform")
MAX_TOOLS_AT_ONCE = 200
MAX_DURATION = 365 * 86400
# In characters: a person's question about a request, and its caller's answer.
MAX_QUESTION, MAX_ANSWER = 1000, 3000


class Status(StrEnum):
    PENDING = "pending"
    PAUSED = "paused"
    APPROVED = "approved"
    REJECTED = "rejected"
    CHANGES_REQUESTED = "changes_requested"
    ANSWERED = "answered"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    UNDELIVERABLE = "undeliverable"


OPEN = frozenset({Status.PENDING, Status.PAUSED})


# The instructions that people can send to a task, and whether each needs text.
STEERING = {
    "abort": False,
    "redirect": True,
    "pause": False,
    "resume": False,
    "skip-phase": False,
    "feedback": True,
    "approve": False,
    "priority": True,
    "context": True,
}


class Code(StrEnum):
    """Why the server refused a call."""

    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    INVALID = "invalid"
    TOO_LARGE = "too_large"
    KEY_CONFLICT = "key_conflict"
    TOO_LATE = "too_late"
    STALE = "stale"
    NOT_SHOWN = "not_shown"
    UNSEEN_QUESTION = "unseen_question"
    NOT_APPROVED = "not_approved"
    STILL_OPEN = "still_open"
    SPENT = "spent"
    LAPSED = "lapsed"
    MISMATCH = "mismatch"
    RATE_LIMITED = "rate_limited"
    TOO_MANY_OPEN = "too_many_open"
    INTERNAL = "internal"
    UNAVAILABLE = "unavailable"
