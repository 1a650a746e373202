"""The effects of one command on a request."""

from dataclasses import dataclass, field
from typing import Any

from engine.content.model import Content
from engine.context import Context
from engine.deliveries import Delivery, Redraw, TellOutcome
from engine.errors import Refusal
from engine.events import Event, EventType
from engine.permissions import SYSTEM, Actor, role_of
from engine.requests.model import Feedback, Outcome, Request, Role, Source
from engine.requests.questions.model import Question
from hitl.shared.constants import Status

_SOURCES = {"user": Source.PERSON, "caller": Source.CALLER, "system": Source.SYSTEM}


@dataclass
class Transition:
    """One command's effects. The rules build it up, and all of it is committed together."""

    request: Request
    context: Context
    events: list[Event] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    # Set when there is new content to store.
    content: Content | None = None
    refusal: Refusal | None = None
    # This text is shown privately to the person who gave the command.
    hint: str | None = None
    # A reply that adds to an answer already given. Its text is empty if the reply has been deleted.
    follow_up: Feedback | None = None
    # The question that a reply has just become.
    question: Question | None = None
    # The person had already done this, as with a double click. It changes nothing, and is no error.
    repeated: bool = False
    # If set, the command was not applied and must be retried when more is known.
    deferred: bool = False
    ended: bool = False
    redrawn: bool = False

    def record(self, type: EventType, actor: Actor = SYSTEM, **facts: Any) -> None:
        if actor.type == "user" and (absent := self.on_behalf_of(actor)):
            facts.setdefault("on_behalf_of", absent)
        self.events.append(Event.by(actor, type, self.context.now, status=self.request.status, **facts))

    def on_behalf_of(self, actor: Actor) -> str | None:
        """The absent person by whose right the actor acts, if it is not by their own."""
        request, roster = self.request, self.context.roster
        if absent := request.voted_for.get(actor.id):
            return absent
        if role_of(actor, request, roster) != "stand_in":
            return None
        return min(roster.stood_in_for(actor.id), key=lambda each: each == request.requested_by)

    def has_event(self, type: EventType) -> bool:
        return any(event.type == type for event in self.events)

    def redraw(self) -> None:
        if not self.redrawn:
            self.redrawn = True
            self.request.delivery.version += 1
            self.deliveries += [
                Redraw(card) for card in (*self.request.delivery.cards, *self.request.delivery.lost_cards)
            ]

    def end(
        self,
        status: Status,
        comment: str | None,
        actor: Actor = SYSTEM,
        choice: str | None = None,
        role: Role | None = "system",
        values: dict[str, Any] | None = None,
        tell_requester: bool = True,
        source: str | None = None,
    ) -> None:
        request, now, policy = self.request, self.context.now, self.context.policy
        if not request.is_open:
            raise AssertionError(f"{request.id} has already ended")
        request.status = status
        by = actor.id if actor.type == "user" else None
        absent = self.on_behalf_of(actor) if by else None
        request.outcome = Outcome(now, by, choice, comment, values, source or _SOURCES[actor.type], absent)
        if status == Status.APPROVED and policy:
            request.claim.valid_until = now + policy.valid_for
        if tell_requester and request.requested_by and request.requested_by != request.outcome.by:
            self.deliveries.append(TellOutcome(request.requested_by))
        self.ended = True
        self.redraw()
        self.record_answer(
            EventType.DECIDED if choice else EventType(status.value), actor, role, choice, comment
        )

    def record_answer(
        self, type: EventType, actor: Actor, role: Role | None, choice: str | None, comment: str | None
    ) -> None:
        request = self.request
        self.record(
            type,
            actor,
            workflow_id=request.workflow_id,
            packet_id=request.packet_id,
            checkpoint_trigger_reason=",".join(request.triggers) or f"policy:{request.policy}",
            operator_id=actor.id,
            operator_role=role,
            decision=choice,
            rationale=comment,
            digest=request.digest,
            source=request.outcome.source if request.outcome else Source.PERSON,
            rule=request.rule,
            config_version=self.context.config_version,
            **({"stage": request.stage} if request.stage else {}),
            **({"values": values} if request.outcome and (values := request.outcome.values) else {}),
        )
