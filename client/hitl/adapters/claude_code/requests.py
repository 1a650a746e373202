"""The cards that a Claude Code tool call becomes, and what their outcomes mean to it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hitl._http.request_calls import Fields
from hitl._workspace.describe import workspace_of
from hitl.adapters.claude_code.diff import diff_of
from hitl.adapters.claude_code.protocol import PRE_TOOL_USE, HookInput, Reply
from hitl.adapters.claude_code.titles import RUN_COMMANDS, title_of
from hitl.adapters.core import Approvals, ToolCall, refusal_text, verdict
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code, Status

Card = tuple[str, Fields]
ASKS_THE_USER = "AskUserQuestion"
_TITLE_WIDTH, _LABEL_WIDTH = 400, 75


def cards_for(approvals: Approvals, hook_input: HookInput) -> list[Card]:
    if hook_input.call.name == ASKS_THE_USER:
        return [_question_card(approvals, hook_input.call, each) for each in _questions(hook_input.call)]
    return [_approval_card(approvals, hook_input)]


def reply_to(call: ToolCall, decisions: Iterable[Decision]) -> Reply:
    """`decisions` are in the order of the cards. It reads no further than the first refusal."""
    if call.name != ASKS_THE_USER:
        (decision,) = decisions
        outcome = verdict(call, decision)
        # Claude Code keeps its own plan dialog open unless the input is handed back.
        hand_back = outcome.edited or (outcome.allowed and call.name == "ExitPlanMode")
        return Reply(outcome.allowed, outcome.message, outcome.args if hand_back else None)
    answers, remarks = {}, []
    for question, decision in zip(_questions(call), decisions, strict=True):
        if decision.status != Status.ANSWERED:
            return Reply(False, refusal_text(decision))
        answers[question["question"]] = _answer(question, decision)
        remarks += [f"A person also wrote: {each['text']}" for each in decision.feedback]
    return Reply(True, "\n".join(remarks), call.args | {"answers": answers})


def _approval_card(approvals: Approvals, hook_input: HookInput) -> Card:
    call = hook_input.call
    title, fields = approvals.question(call)
    if hook_input.event != PRE_TOOL_USE:
        # Only PreToolUse can tell the model about an edit.
        fields["editable"] = None
    root = os.environ.get("CLAUDE_PROJECT_DIR")
    fields["workspace"] = workspace_of(call.name, call.args, hook_input.directory, root)
    details = [f"Claude Code, in {hook_input.directory}" if hook_input.directory else "Claude Code"]
    if long_name := fields.get("details"):
        details.append(long_name)
    if call.name in RUN_COMMANDS and isinstance(command := call.args.get("command"), str):
        fields["facts"] = {"commands": [command]}
    if call.name == "Write":
        details.append("The content replaces any file that exists.")
    if diff := diff_of(call.name, call.args):
        if fields["editable"]:
            details.append("The change as first proposed. If the arguments are edited, they are what runs.")
        details.append(diff)
        fields["details_format"] = "diff"
    fields["details"] = "\n".join(details)
    return title_of(hook_input, bool(fields["editable"])) or title, fields


def _questions(call: ToolCall) -> list[dict[str, Any]]:
    questions = call.args.get("questions")
    if not (isinstance(questions, list) and questions and all(map(_is_question, questions))):
        raise Refused(Code.INVALID, "each question needs its text, and options with labels")
    if len({each["question"] for each in questions}) < len(questions):
        raise Refused(
            Code.INVALID, "two questions have the same text, so their answers could not be told apart"
        )
    return questions


def _is_question(question: object) -> bool:
    match question:
        case {"question": str(), "options": [_, *_] as options}:
            return all(isinstance(each, dict) and isinstance(each.get("label"), str) for each in options)
    return False


def _question_card(approvals: Approvals, call: ToolCall, question: dict[str, Any]) -> Card:
    _, fields = approvals.question(replace(call, args=question))
    text, options = question["question"], _options(question)
    # Long text moves to the details whole, because the server would not recognise half a secret.
    title, details = (text, []) if len(text) <= _TITLE_WIDTH else ("Claude Code has a question", [text])
    numbered = any(len(option["label"]) > _LABEL_WIDTH for option in options.values())
    labels = {}
    for number, (id, option) in enumerate(options.items(), 1):
        labels[id] = f"Option {number}" if numbered else option["label"]
        line = ": ".join(
            str(option[part]) for part in ("label", "description", "preview") if option.get(part)
        )
        details.append(f"{labels[id]}. {line}" if numbered else line)
    fields["tool"] = fields["args"] = fields["editable"] = None
    fields["details"] = "\n".join(details)
    if question.get("multiSelect"):
        fields["kind"] = "question"
        fields["schema"] = {
            "properties": {id: {"type": "boolean", "title": label} for id, label in labels.items()}
        }
    else:
        fields["kind"] = "choice"
        fields["options"] = [{"id": id, "label": label} for id, label in labels.items()]
    return title, fields


def _options(question: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {f"option_{number}": option for number, option in enumerate(question["options"], 1)}


def _answer(question: dict[str, Any], decision: Decision) -> str:
    options = _options(question)
    if not question.get("multiSelect"):
        return str(options[str(decision.choice)]["label"])
    ticked = decision.answer or {}
    return ", ".join(each["label"] for id, each in options.items() if ticked.get(id)) or "None of these"
