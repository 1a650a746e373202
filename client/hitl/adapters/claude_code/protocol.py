"""What Claude Code sends to a hook, and what it takes for an answer."""

import json
from typing import Any, NamedTuple

from hitl._http.request_calls import nonce
from hitl.adapters.core import ToolCall
from hitl.errors import Refused
from hitl.shared.constants import Code

PRE_TOOL_USE, PERMISSION_REQUEST = "PreToolUse", "PermissionRequest"
EVENTS = (PRE_TOOL_USE, PERMISSION_REQUEST)
MALFORMED = "the hook's input is not a PreToolUse or PermissionRequest event"


class HookInput(NamedTuple):
    event: str
    call: ToolCall
    directory: str


class Reply(NamedTuple):
    allowed: bool
    # For the model.
    message: str = ""
    # Replaces the tool's whole input.
    updated_input: dict[str, Any] | None = None

    def to_json(self, event: str) -> str:
        behavior = "allow" if self.allowed else "deny"
        updated = {} if self.updated_input is None else {"updatedInput": self.updated_input}
        answer: dict[str, Any]
        if event == PERMISSION_REQUEST:
            details = updated if self.allowed else {"message": self.message}
            answer = {"decision": {"behavior": behavior, **details}}
        else:
            answer = {"permissionDecision": behavior, **updated}
            if self.message:
                # The model sees the reason only for a denial, so a notice on an approval goes in the context.
                answer["additionalContext" if self.allowed else "permissionDecisionReason"] = self.message
        return json.dumps({"hookSpecificOutput": {"hookEventName": event, **answer}})


def read_input(raw: bytes) -> HookInput:
    try:
        sent = json.loads(raw)
    except (ValueError, RecursionError):
        sent = None
    match sent:
        case {
            "hook_event_name": str(event),
            "session_id": str(session),
            "tool_name": str(name),
            "tool_input": dict(args),
        } if event in EVENTS and name:
            # With no id, a repeated call cannot be told from a replay, so each is a new question.
            id = sent.get("tool_use_id") if event == PRE_TOOL_USE else None
            return HookInput(
                event, ToolCall(name, args, str(id or nonce()), session), str(sent.get("cwd") or "")
            )
    raise Refused(Code.INVALID, MALFORMED)


def event_named_in(raw: bytes) -> str | None:
    """Finds the event's name even in truncated input. Claude Code ignores a denial in the wrong format."""
    rest = raw.partition(b'"hook_event_name"')[2].lstrip(b": \t\r\n")
    return next((event for event in EVENTS if rest.startswith(f'"{event}"'.encode())), None)
