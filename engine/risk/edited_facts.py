"""A request's facts describe its args. When a person edits the args, the facts and their triggers follow."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from engine.config.policy import Policy
from engine.content.forms import is_amount
from engine.content.model import ACTION_FACTS, Content
from engine.errors import Refusal
from engine.risk.triggers import Facts, fired
from engine.validation import explain, listed
from hitl.shared.constants import Code

_LISTS = (*ACTION_FACTS, "files")
_AMOUNTS = ("cost", "estimated_cost")
_COMMAND_ARGS = ("command", "commands", "cmd")


def with_changes(
    content: Content, changes: dict[str, Any], policy: Policy, scope: tuple[str, ...] | None
) -> Content:
    """Applies an edit to the args, updates the facts that repeat them, and runs the triggers again."""
    facts = dict(content.facts)
    for name, new in changes.items():
        facts = _update_facts(facts, content.args[name], new)
        if name in _COMMAND_ARGS and (commands := _as_commands(new, is_one=name != "commands")):
            facts["commands"] = list(dict.fromkeys([*listed(facts.get("commands", [])), *commands]))
    edited = replace(content, args=content.args | changes)
    if facts == content.facts:
        return edited
    try:
        read = Facts.model_validate(facts | ({"in_scope_paths": list(scope)} if scope else {}))
    except ValidationError as error:
        problem = f"does not fit what the caller said of this action ({explain(error)})"
        raise Refusal(Code.INVALID, f"args: {problem}", dict.fromkeys(changes, problem)) from None
    return replace(edited, facts=facts, triggers=tuple(fired(read, policy)))


def approved_paths(content: Content, is_edited: bool) -> tuple[str, ...]:
    """The paths that an approval adds to a task's scope.

    After an edit, a path that the args no longer hold may be just what the approver took out.
    """
    paths = Facts.paths_in(content.facts)
    if not is_edited:
        return paths
    words = {word for text in _texts_in(content.args) for word in (text, *text.split())}
    return tuple(path for path in paths if path in words)


def _update_facts(facts: dict[str, Any], old: Any, new: Any) -> dict[str, Any]:
    """Replaces an argument's old value with its new one wherever a fact repeats it."""
    updated = dict(facts)
    for name in facts.keys() & _AMOUNTS:
        if is_amount(old) and facts[name] == old:
            updated[name] = new
    for name in facts.keys() & _LISTS:
        items = listed(facts[name])
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            replaced = _replace_in_items(items, old, new)
            updated[name] = facts[name] if replaced == items else replaced
    return updated


def _replace_in_items(items: list[str], old: Any, new: Any) -> list[str]:
    if isinstance(old, str) and isinstance(new, str) and old.strip():
        as_a_word = re.compile(rf"""(?<![^\s'"=]){re.escape(old)}(?![^\s'";])""")
        return [text for item in items if (text := as_a_word.sub(lambda _: new, item)).strip()]
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            items = _replace_in_items(items, old[key], new.get(key, ""))
    elif isinstance(old, list) and isinstance(new, list):
        was, now = list(_texts_in(old)), list(_texts_in(new))
        # The facts may repeat the list's entries one by one, or as the words of one command.
        if repeated := set(was) & set(items):
            return [*(item for item in items if item not in repeated), *now]
        lines = dict.fromkeys((shlex.join(was), " ".join(was)), shlex.join(now))
        return [lines.get(item, item) for item in items]
    return items


def _as_commands(value: Any, is_one: bool) -> list[str]:
    texts = [text for text in _texts_in(value) if text.strip()]
    return [shlex.join(texts)] if is_one and isinstance(value, list) and texts else texts


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
