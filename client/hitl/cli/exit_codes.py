"""Exit codes. Of the commands that wait, only an approval gives 0."""

from hitl.decision import PASSED, UNREACHABLE, Decision
from hitl.errors import HitlError
from hitl.shared.constants import Code, Status

USAGE = 2
STILL_OPEN = 14
ANOTHER_ANSWER = 15
# The approval does not cover what would run now.
CHANGED = 16

_CODES: dict[str, int] = {
    Status.APPROVED: 0,
    PASSED: 0,
    Status.REJECTED: 10,
    Status.CHANGES_REQUESTED: 11,
    Status.EXPIRED: 12,
    Status.CANCELLED: 13,
    Status.UNDELIVERABLE: 13,
    Status.PENDING: STILL_OPEN,
    Status.PAUSED: STILL_OPEN,
    Status.ANSWERED: ANOTHER_ANSWER,
    Code.TOO_LATE: ANOTHER_ANSWER,
    "aborted": 13,
    "replaced": 13,
    "halted": STILL_OPEN,
    Code.SPENT: 16,
    Code.LAPSED: 16,
    UNREACHABLE: 20,
    Code.UNAUTHENTICATED: 21,
    Code.FORBIDDEN: 21,
    Code.KEY_CONFLICT: 22,
    Code.STALE: 22,
    Code.RATE_LIMITED: 23,
    Code.TOO_MANY_OPEN: 23,
}


def exit_code(decision: Decision) -> int:
    return _CODES.get(decision.status, ANOTHER_ANSWER)


def exit_code_of_error(error: HitlError) -> int:
    # The error code comes from the network, so make sure that it can never map to 0.
    return _CODES.get(error.code) or USAGE
