"""Bugs to inject into a real server, to show that the checker finds them. chaos/server.py applies them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from chaos.checks import Promise, Violation
from engine.requests.model import Places, Stage
from hitl.shared.constants import Status

Original = Callable[..., Any]
_HOLD_CONFIG = "bot.config.provider.ConfigProvider.__init__"


@dataclass(frozen=True)
class InjectedBug:
    breaks: Promise
    # Text that the checker's message must contain, which shows that the intended rule fired.
    expected_message: str
    # The dotted name of the function to patch.
    target: str
    # Called instead of the target. It gets the original function, and then the call's arguments.
    replacement: Callable[..., Any]
    # The run that shows it: its policies, its number of cases, and the time over which they start.
    policies: tuple[str, ...] = ("escalating", "pair", "strict", "lenient")
    cases: int = 60
    seconds: float = 4
    dead_socket: bool = False

    def found_in(self, violations: list[Violation]) -> Violation | None:
        expected = (each for each in violations if each.promise == self.breaks)
        return next((each for each in expected if self.expected_message in each.message), None)

    def inject(self) -> None:
        original, replacement = resolve_name(self.target), self.replacement
        patch(self.target, lambda *args, **kwargs: replacement(original, *args, **kwargs)).start()


def _sometimes(id: str) -> bool:
    return ord(id[-1]) % 4 == 0


def _drop_some_inserts(original: Original, session: Any, step: Any) -> None:
    if not _sometimes(step.request.id):
        original(session, step)


def _drop_clicks(original: Original, step: Any, command: Any, *rest: Any) -> None:
    if command.actor.surface != "slack" or step.request.status == Status.PAUSED:
        original(step, command, *rest)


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


def _without_the_limit(original: Original, match: Any, totals: Any) -> Any:
    return original(match, {})


def _as_if_approved_args(original: Original, request: Any, command: Any) -> None:
    original(request, replace(command, args=command.approved.args))


def _merge_the_stages(*_: Any) -> Any:
    return (Stage("stage1", (Places((), 3),)),)


def _ignore_cost_cards(original: Original, task: Any) -> Any:
    return original(task) if task.pause else None


def _ignore_pauses(original: Original, task: Any) -> Any:
    return original(replace(task, pause=None))


def _drop_feedback(original: Original, step: Any, instruction: Any) -> None:
    if instruction.action != "feedback":
        original(step, instruction)


def _drop_some_webhooks(original: Original, step: Any, *rest: Any) -> Any:
    return [] if _sometimes(step.request.id) else original(step, *rest)


def _keep_the_old_config(original: Original, provider: Any, config: Any) -> None:
    original(provider, provider.current)


def _from_another_run(original: Original, session: Any, caller: str, workflow_id: str, *rest: Any) -> Any:
    return original(session, caller, workflow_id.replace("other", "main"), *rest)


def _with_each_policy(**changes: Any) -> Callable[..., None]:
    """The engine checks some rights twice, so these are loosened where both checks read them."""

    def hold(original: Original, provider: Any, config: Any) -> None:
        policies = {name: policy.model_copy(update=changes) for name, policy in config.policies.items()}
        original(provider, config.model_copy(update={"policies": policies}))

    return hold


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
        Promise.RIGHTFUL,
        "U0OUTSIDER",
        _HOLD_CONFIG,
        _with_each_policy(approvers=("channel",)),
        ("strict",),
        100,
    ),
    "self-approval": InjectedBug(
        Promise.RIGHTFUL, "asked for it", _HOLD_CONFIG, _with_each_policy(self_approval=True)
    ),
    "no-quorum": InjectedBug(
        Promise.RIGHTFUL,
        "quorum",
        "engine.requests.approvals.stages_of",
        lambda *_: (Stage("", (Places((), 1),)),),
    ),
    "ignored-objection": InjectedBug(
        Promise.RIGHTFUL,
        "silence approved it after",
        "engine.requests.timeouts.doubt",
        _do_nothing,
        ("lenient",),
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
    "refused-repeat": InjectedBug(
        Promise.KEPT,
        "double click",
        "engine.requests.answers.decisions._is_a_repeat",
        _do_nothing,
        ("strict",),
        150,
    ),
    "no-stages": InjectedBug(
        Promise.RIGHTFUL, "stages", "engine.requests.approvals.stages_of", _merge_the_stages, ("staged",), 30
    ),
    "old-approvers": InjectedBug(
        Promise.RIGHTFUL,
        "had no right",
        "bot.config.provider.ConfigProvider.replace",
        _keep_the_old_config,
        ("shifts",),
        seconds=14,
    ),
    "old-rule": InjectedBug(
        Promise.RIGHTFUL,
        "no such rule",
        "bot.config.provider.ConfigProvider.replace",
        _keep_the_old_config,
        ("ruled",),
        seconds=14,
    ),
    "leaver": InjectedBug(
        Promise.RIGHTFUL,
        "U0LEAVER",
        "bot.slack.directory.events.DirectoryEvents.on_news",
        _do_nothing,
        ("oncall",),
        seconds=20,
    ),
    "lasting-stand-in": InjectedBug(
        Promise.RIGHTFUL,
        "U0STANDIN",
        "bot.services.absence.absence_service.AbsenceService.come_back",
        _find_nothing,
        ("covered",),
        seconds=8,
    ),
    "wide-grant": InjectedBug(
        Promise.RIGHTFUL,
        "another tool or run",
        "storage.grants.lock_for_run",
        _from_another_run,
        ("granted",),
        seconds=8,
    ),
    "revoked-grant": InjectedBug(
        Promise.RIGHTFUL, "revoked", "engine.grants.giving._end", _do_nothing, ("granted",), seconds=12
    ),
    "dead-socket": InjectedBug(
        Promise.RIGHTFUL,
        "dead socket",
        "bot.slack.client.socket_count.SocketCount._finds_extra",
        _find_nothing,
        ("lenient",),
        dead_socket=True,
    ),
    "archived-channel": InjectedBug(
        Promise.RIGHTFUL,
        "archived",
        "bot.slack.delivery.last_call.LastCall.missing_proof",
        _find_nothing,
        ("archived",),
        cases=15,
        seconds=3,
    ),
    "other-args": InjectedBug(
        Promise.CLAIMED_ONCE,
        "other args",
        "engine.requests.redemption._compare",
        _as_if_approved_args,
        ("ruled",),
    ),
    "redeemed-silence": InjectedBug(
        Promise.CLAIMED_ONCE,
        "only silence",
        "engine.requests.redemption._check_source",
        _do_nothing,
        ("lenient",),
        150,
    ),
    "no-limit": InjectedBug(
        Promise.LIMITS,
        "refunds",
        "engine.rules.matching.Match.is_past_its_limit",
        _without_the_limit,
        ("ruled",),
        30,
    ),
    "no-budget": InjectedBug(
        Promise.LIMITS,
        "budget",
        "engine.tasks.ancestors.pause_imposed_by",
        _ignore_cost_cards,
        ("agents",),
        6,
    ),
    "no-pause": InjectedBug(
        Promise.LIMITS, "paused", "engine.tasks.ancestors.pause_imposed_by", _ignore_pauses, ("agents",), 10
    ),
    "lost-cost": InjectedBug(
        Promise.LIMITS, "was counted", "engine.tasks.reports._add_work", _do_nothing, ("agents",), 3
    ),
    "lost-reply": InjectedBug(
        Promise.MESSAGES, "", "blocks.acknowledgements.about_a_reply", _do_nothing, ("strict",)
    ),
    "lost-feedback": InjectedBug(
        Promise.MESSAGES, "", "engine.tasks.instructions.send", _drop_feedback, ("agents",), 6
    ),
    "lost-webhook": InjectedBug(
        Promise.WEBHOOKS, "nothing", "engine.notifications.of_request", _drop_some_webhooks, ("ruled",), 30
    ),
}
