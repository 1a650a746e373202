"""Each person's stack of modals, and the trigger ids that allow a bot to open or push one."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from bot.sandbox.errors_and_limits import Json, Refusal, Violation
from bot.sandbox.state.directory import Directory
from bot.sandbox.state.records import View

TRIGGER_SECONDS = 3
MAX_STACK = 3


@dataclass
class Trigger:
    user_id: str
    issued_at: float
    modal_id: str | None
    """The modal in which the person acted, if any."""
    from_submission: bool
    exchanged: bool = False


class Modals:
    def __init__(self, directory: Directory, now: Callable[[], float]) -> None:
        self._directory = directory
        self._now = now
        self._triggers: dict[str, Trigger] = {}
        self._stacks: defaultdict[str, list[View]] = defaultdict(list)
        self._numbers = count(1)

    def issue_trigger(self, user_id: str, modal_id: str | None = None, from_submission: bool = False) -> str:
        trigger_id = f"{len(self._triggers)}.{int(self._now())}.{secrets.token_hex(8)}"
        self._triggers[trigger_id] = Trigger(user_id, self._now(), modal_id, from_submission)
        return trigger_id

    def top(self, user_id: str) -> View | None:
        stack = self._stacks[user_id]
        return stack[-1] if stack else None

    def find(self, wanted: Callable[[View], bool]) -> View | None:
        return next((view for stack in self._stacks.values() for view in stack if wanted(view)), None)

    def open(self, trigger_id: str, view: Json) -> View:
        trigger = self._usable_trigger(trigger_id)
        # A submission is exempt, as the acknowledgement that closes its modal may still be on the way.
        if self._is_open(trigger.modal_id) and not trigger.from_submission:
            raise Violation("invalid_trigger_id", ["a trigger from inside an open modal needs views.push"])
        self._check_external_id(view)
        trigger.exchanged = True
        self.clear(trigger.user_id)
        return self.push(trigger.user_id, view)

    def open_on_top(self, trigger_id: str, view: Json) -> View:
        trigger = self._usable_trigger(trigger_id)
        if trigger.modal_id is None:
            raise Violation("invalid_trigger_id", ["a trigger from outside a modal needs views.open"])
        if not self._is_open(trigger.modal_id):
            raise Refusal("not_found")
        self._check_external_id(view)
        pushed = self.push(trigger.user_id, view)
        trigger.exchanged = True
        return pushed

    def push(self, user_id: str, view: Json) -> View:
        stack = self._stacks[user_id]
        if len(stack) == MAX_STACK:
            raise Violation("push_limit_reached")
        view_id = f"V{next(self._numbers):08d}"
        root_id, previous_id = (stack[0].id, stack[-1].id) if stack else (view_id, None)
        stack.append(View(view_id, user_id, view, root_id, previous_id, self._directory))
        return stack[-1]

    def close(self, modal: View) -> None:
        self._stacks[modal.user] = [other for other in self._stacks[modal.user] if other is not modal]

    def clear(self, user_id: str) -> None:
        self._stacks[user_id].clear()

    def _usable_trigger(self, trigger_id: str) -> Trigger:
        trigger = self._triggers.get(trigger_id)
        if trigger is None:
            raise Violation("invalid_trigger_id")
        if trigger.exchanged:
            raise Violation("exchanged_trigger_id")
        if self._now() - trigger.issued_at > TRIGGER_SECONDS:
            raise Refusal("expired_trigger_id")
        return trigger

    def _is_open(self, modal_id: str | None) -> bool:
        return self.find(lambda each: each.id == modal_id) is not None

    def _check_external_id(self, view: Json) -> None:
        name = view.get("external_id")
        if name and self.find(lambda other: other.view.get("external_id") == name):
            raise Refusal("duplicate_external_id")
