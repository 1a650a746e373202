"""Records for the audit log."""

from dataclasses import dataclass
from typing import Any

from engine.errors import Refusal
from engine.permissions import Actor
from hitl.shared.masking import Masker


@dataclass(frozen=True)
class Event:
    type: str
    at: float
    payload: dict[str, Any]

    @classmethod
    def by(cls, actor: Actor, type: str, at: float, **facts: Any) -> "Event":
        """Every fact is masked here, so that no record can hold a secret by oversight."""
        masker = Masker()
        masked = {name: masker.value(value) for name, value in facts.items()}
        return cls(
            type, at, {"actor": {"type": actor.type, "id": actor.id}, "surface": actor.surface, **masked}
        )

    @classmethod
    def refused(cls, actor: Actor, attempt: str, refusal: Refusal, at: float, **facts: Any) -> "Event":
        return cls.by(
            actor, "refused", at, attempt=attempt, code=refusal.code, message=refusal.message, **facts
        )
