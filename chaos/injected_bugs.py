"""Bugs to inject into a real server, to show that the checker finds them. chaos/server.py applies them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from chaos.checker import Promise
from engine.requests.model import Places, Stage
from hitl.shared.constants import Status

Original = Callable[..., Any]


@dataclass(frozen=True)
class InjectedBug:
    breaks: Promise
    # Text that the checker's message must contain, which shows that the intended rule fired.
    expected_message: str
    # The dotted name of the function to patch.
    target: str
    # Called instead of the target. It gets the original function, and then the call's arguments.
    replacement: Callable[..., Any]

    def inject(self) -> None:
        original, replacement = resolve_name(self.target), self.replacement
        patch(self.target, lambda *args, **kwargs: replacement(original, *args, **kwargs)).start()


def _sometimes(id: str) -> bool:
    return ord(id[-1]) % 4 == 0


def _drop_some_inserts(original: Original, session: Any, step: Any) -> None:
    if not _sometimes(step.request.id):
        original(session, step)


def _drop_clicks(original: Original, step: Any, actor: Any, *rest: Any) -> None:
    if actor.surface != "slack" or step.request.status == Status.PAUSED:
        original(step, actor, *rest)


def _reopen(original: Original, step: Any, *rest: Any) -> Any:
    if step.request.status in (Status.REJECTED, Status.CHANGES_REQUESTED):
        step.request.status = Status.PENDING
    return original(step, *rest)


def _never_mark_spent(original: Original, request: Any, now: float) -> Any:
    return original(request, now) and "usable"


def _wake_with_an_expiry(original: Original, waiters: Any, id: str, request: Any) -> None:
    original(waiters, id, replace(request, status=Status.EXPIRED) if request.outcome else request)


async def _leave_closed_cards(original: Original, cards: Any, job: Any, delivery: Any) -> None:
    if not _sometimes(job.about) or (await cards._request_service.get(job.about)).is_open:
        await original(cards, job, delivery)


async def _find_nothing(*_: Any) -> None:
    return None


def _do_nothing(*_: Any, **__: Any) -> None:
    return None


BUGS = {
    "lost-request": InjectedBug(Promise.KEPT, "is gone", "storage.requests.insert", _drop_some_inserts),
    "lost-click": InjectedBug(
        Promise.KEPT, "stayed open", "engine.requests.answers.decisions._vote", _drop_clicks
    ),
    "second-ending": InjectedBug(
        Promise.ENDED_ONCE, "", "engine.requests.answers.decisions.check_may_answer", _reopen
    ),
    "outsider": InjectedBug(
        Promise.RIGHTFUL, "had no right", "engine.requests.answers.decisions.role_of", lambda *_: "approver"
    ),
    "self-approval": InjectedBug(
        Promise.RIGHTFUL, "asked for it", "engine.requests.answers.decisions.may_approve", lambda *_: True
    ),
    "no-quorum": InjectedBug(
        Promise.RIGHTFUL,
        "quorum",
        "engine.requests.approvals.stages_of",
        lambda *_: (Stage("", (Places((), 1),)),),
    ),
    "ignored-objection": InjectedBug(
        Promise.RIGHTFUL, "silence", "engine.requests.timeouts.doubt", _do_nothing
    ),
    "late-answer": InjectedBug(
        Promise.RIGHTFUL,
        "after the caller's timeout",
        "engine.requests.timeouts.expire_if_overdue",
        lambda original, step, **kwargs: step.request.policy == "strict" and original(step, **kwargs),
    ),
    "second-claim": InjectedBug(
        Promise.CLAIMED_ONCE, "", "engine.requests.model.Request.approval", _never_mark_spent
    ),
    "wrong-outcome": InjectedBug(
        Promise.WAITERS, "stored", "bot.services.waiting.waiters.Waiters.changed", _wake_with_an_expiry
    ),
    "stale-card": InjectedBug(
        Promise.CARDS, "shows", "bot.slack.delivery.request_cards.Cards.redraw", _leave_closed_cards
    ),
    "second-card": InjectedBug(
        Promise.CARDS, "twice", "bot.slack.delivery.idempotent_post.Poster.find", _find_nothing
    ),
    "unaudited-ending": InjectedBug(
        Promise.CHAIN, "", "engine.requests.transition.Transition.record_answer", _do_nothing
    ),
}
