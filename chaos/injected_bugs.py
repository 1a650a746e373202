"""Bugs to put in a real server, to show that the checker can fail. Only fast_server.py applies them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from chaos.checker import Promise
from hitl.shared.constants import Status

Real = Callable[..., Any]


@dataclass(frozen=True)
class Plant:
    breaks: Promise
    # Words that the checker must use, so that each of its rules is shown to work.
    found_as: str
    target: str
    # It is called in the target's place, with the target first.
    fault: Callable[..., Any]

    def sow(self) -> None:
        real, fault = resolve_name(self.target), self.fault
        patch(self.target, lambda *args, **named: fault(real, *args, **named)).start()


def _sometimes(id: str) -> bool:
    return ord(id[-1]) % 4 == 0


def _store_most(real: Real, session: Any, step: Any) -> None:
    if not _sometimes(step.request.id):
        real(session, step)


def _drop_clicks(real: Real, step: Any, actor: Any, *rest: Any) -> None:
    if actor.surface != "slack" or step.request.status == Status.PAUSED:
        real(step, actor, *rest)


def _reopen(real: Real, step: Any, *rest: Any) -> Any:
    if step.request.status in (Status.REJECTED, Status.CHANGES_REQUESTED):
        step.request.status = Status.PENDING
    return real(step, *rest)


def _never_spent(real: Real, request: Any, now: float) -> Any:
    return real(request, now) and "usable"


def _wake_with_an_expiry(real: Real, waiters: Any, id: str, request: Any) -> None:
    real(waiters, id, replace(request, status=Status.EXPIRED) if request.outcome else request)


async def _leave_closed_cards(real: Real, cards: Any, job: Any, delivery: Any) -> None:
    if not _sometimes(job.about) or (await cards._service.get(job.about)).is_open:
        await real(cards, job, delivery)


async def _find_nothing(*_: Any) -> None:
    return None


def _do_nothing(*_: Any, **__: Any) -> None:
    return None


PLANTS = {
    "lost-request": Plant(Promise.KEPT, "is gone", "storage.requests.insert", _store_most),
    "lost-click": Plant(Promise.KEPT, "stayed open", "engine.requests.decisions._vote", _drop_clicks),
    "second-ending": Plant(Promise.ENDED_ONCE, "", "engine.requests.decisions.check_may_answer", _reopen),
    "outsider": Plant(
        Promise.RIGHTFUL, "had no right", "engine.requests.decisions.role_of", lambda *_: "approver"
    ),
    "self-approval": Plant(
        Promise.RIGHTFUL, "asked for it", "engine.requests.decisions.may_approve", lambda *_: True
    ),
    "no-quorum": Plant(
        Promise.RIGHTFUL, "quorum", "engine.requests.decisions._vote", lambda real, *args: real(*args[:-1], 1)
    ),
    "ignored-objection": Plant(Promise.RIGHTFUL, "silence", "engine.requests.timeouts.doubt", _do_nothing),
    "late-answer": Plant(
        Promise.RIGHTFUL,
        "after the caller's timeout",
        "engine.requests.timeouts.expire_if_overdue",
        lambda real, step, **named: step.request.policy == "strict" and real(step, **named),
    ),
    "second-claim": Plant(Promise.CLAIMED_ONCE, "", "engine.requests.model.Request.approval", _never_spent),
    "wrong-outcome": Plant(
        Promise.WAITERS, "stored", "bot.services.waiters.Waiters.changed", _wake_with_an_expiry
    ),
    "stale-card": Plant(
        Promise.CARDS, "shows", "bot.slack.delivery.request_cards.Cards.redraw", _leave_closed_cards
    ),
    "second-card": Plant(
        Promise.CARDS, "twice", "bot.slack.delivery.idempotent_post.Poster.find", _find_nothing
    ),
    "unaudited-ending": Plant(
        Promise.CHAIN, "", "engine.requests.transition.Transition.record_answer", _do_nothing
    ),
}
