"""Records for the audit log."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from engine.errors import Refusal
from engine.permissions import Actor
from hitl.shared.masking import Masker


class EventType(StrEnum):
    """The values are stored in the audit log, so they never change."""

    # On a request.
    CREATED = "created"
    REPEATED = "repeated"
    POSTED = "posted"
    NOT_POSTED = "not_posted"
    FILES_SHARED = "files_shared"
    FILES_NOT_SHARED = "files_not_shared"
    CONSIDERED = "considered"
    REVEALED = "revealed"
    EDITED = "edited"
    ROUTED = "routed"
    VOTED = "voted"
    VOTE_WITHDRAWN = "vote_withdrawn"
    STAGE_OPENED = "stage_opened"
    HANDED_OVER = "handed_over"
    ACTED = "acted"
    DECIDED = "decided"
    REPLIED = "replied"
    REPLY_EDITED = "reply_edited"
    QUESTION_ASKED = "question_asked"
    QUESTION_ANSWERED = "question_answered"
    QUESTION_OVERDUE = "question_overdue"
    QUESTION_WITHDRAWN = "question_withdrawn"
    COLLEAGUES_ASKED = "colleagues_asked"
    REMINDED = "reminded"
    ESCALATED = "escalated"
    PAUSED = "paused"
    RESUMED = "resumed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    UNDELIVERABLE = "undeliverable"
    CLAIMED = "claimed"
    REDEEMED = "redeemed"
    APPROVAL_WITHDRAWN = "approval_withdrawn"
    GRANT_GIVEN = "grant_given"
    GRANT_SHORTENED = "grant_shortened"
    GRANT_REVOKED = "grant_revoked"
    GRANT_ENDED = "grant_ended"
    RESULT = "result"
    REFRESHED = "refreshed"
    THREADS_READ = "threads_read"
    PINGS_HELD = "pings_held"
    PINGS_RELEASED = "pings_released"
    TIME_GIVEN_BACK = "time_given_back"
    UNRECORDED_ATTEMPT = "unrecorded_attempt"

    # On a task.
    ANSWERED = "answered"
    ASKED = "asked"
    CHECKPOINT = "checkpoint"
    COST_WARNING = "cost_warning"
    DETECTED = "detected"
    INHERITED = "inherited"
    INSTRUCTION_CONFLICT = "instruction_conflict"
    INSTRUCTION_MISSED = "instruction_missed"
    INSTRUCTION_RECEIVED = "instruction_received"
    INSTRUCTION_TAKEN = "instruction_taken"
    INSTRUCTION_WITHDRAWN = "instruction_withdrawn"
    KEY_RELEASED = "key_released"
    OVER_BUDGET = "over_budget"
    REPORT_IGNORED = "report_ignored"
    REPORTED = "reported"
    ROLLBACK_FAILED = "rollback_failed"
    SCOPE_WIDENED = "scope_widened"
    SPENT = "spent"
    STEERED = "steered"
    SUBTASK_SPENT = "subtask_spent"
    TASK_ABORTED = "task_aborted"
    TASK_FAILED = "task_failed"
    TASK_FINISHED = "task_finished"
    TASK_HALTED = "task_halted"
    TASK_RESTARTED = "task_restarted"
    TASK_STARTED = "task_started"

    # On either, or on neither.
    REFUSED = "refused"
    CHECK_PASSED = "check_passed"
    RESTORED = "restored"
    CONFIG_CHANGED = "config_changed"
    TOKEN_CREATED = "token_created"
    TOKEN_REVOKED = "token_revoked"
    SIGNED_IN = "signed_in"
    SIGNED_OUT = "signed_out"
    ABSENCE_SET = "absence_set"
    ABSENCE_ENDED = "absence_ended"
    DELIVERY_RESENT = "delivery_resent"
    PAYLOADS_DROPPED = "payloads_dropped"


@dataclass(frozen=True)
class Event:
    type: EventType
    at: float
    payload: dict[str, Any]

    @classmethod
    def by(cls, actor: Actor, type: EventType, at: float, **facts: Any) -> "Event":
        """Every fact is masked here, so that no record can hold a secret by oversight."""
        masker = Masker()
        masked = {name: masker.value(value) for name, value in facts.items()}
        return cls(
            type, at, {"actor": {"type": actor.type, "id": actor.id}, "surface": actor.surface, **masked}
        )

    @classmethod
    def refused(cls, actor: Actor, attempt: str, refusal: Refusal, at: float, **facts: Any) -> "Event":
        return cls.by(
            actor,
            EventType.REFUSED,
            at,
            attempt=attempt,
            code=refusal.code,
            message=refusal.message,
            **facts | refusal.facts,
        )
