"""An answer that had to wait for Slack counts only while it is its author's last word on the request.

That is stored with the request, as the person's next click may go to another replica.
"""

from dataclasses import replace

from engine.encoding import sha256
from engine.errors import Refusal
from engine.requests.commands import Command, Decide
from engine.requests.transition import Transition
from hitl.shared.constants import Code


def check_still_meant(step: Transition, command: Decide) -> None:
    if command.was_held and (command.actor.id, _hash(command)) not in step.request.approvals.held:
        raise Refusal(Code.STALE, "the request changed, or you did something else with it; look at it again")


def follow(step: Transition, command: Command, digest_before: str) -> None:
    """Runs after every command, also a refused one."""
    actor, state = getattr(command, "actor", None), step.request.approvals
    if step.request.digest != digest_before:
        state.held = ()
    if actor is None or actor.type != "user":
        return
    others = tuple(each for each in state.held if each[0] != actor.id)
    if isinstance(command, Decide):
        if command.was_held or (state.held and (actor.id, _hash(command)) in state.held):
            return
        if step.refusal and step.refusal.code == Code.UNAVAILABLE and step.request.is_open:
            state.held = (*others, (actor.id, _hash(command)))
            return
    state.held = others


def _hash(command: Decide) -> str:
    as_given = replace(command, colleague=None, caught_up=None, was_held=False)
    return sha256(repr(as_given))[:16]
