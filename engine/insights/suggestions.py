"""Writes the narrowest rule for a group of approvals."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from engine.config.rules import Rule
from engine.encoding import sha256
from engine.insights.evidence import Group, Shape
from engine.insights.waits import Waits
from engine.risk.destructive_commands import is_destructive
from hitl.shared.json_values import keys_and_values
from hitl.shared.masking import MASK, Masker
from hitl.shared.safe_text import safe, visible

_FIELD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_CEL_KEYWORDS = re.compile(
    "as|break|const|continue|else|false|for|function|if|import|in|let|loop|namespace|null|package|return"
    "|true|var|void|while"
)


@dataclass(frozen=True)
class Objection:
    """A stored request that the rule covers, and that needed people."""

    request_id: str
    policy: str
    at: float
    why: str


@dataclass
class Suggestion:
    policy: str
    caller: str
    tool: str
    # For a shell tool, the words that name the job.
    job: str
    name: str
    # One item of the policy's `rules:`.
    yaml: str
    waits: Waits
    # The rest comes from replaying the whole history. This counts by what people had answered.
    would_allow: Counter[str] = field(default_factory=Counter)
    objections: Counter[str] = field(default_factory=Counter)
    examples: list[Objection] = field(default_factory=list)
    # Requests for the same tool whose arguments retention has erased, and those that people objected to.
    erased: int = 0
    erased_objections: int = 0


def suggest(shape: Shape, group: Group) -> tuple[Suggestion, Rule] | None:
    """None if the rule would hold a secret, hidden characters or something destructive, or would not load."""
    fixed, commands = json.loads(shape.fixed), sorted(group.commands)
    masker = Masker()
    masker.value(
        [shape.caller, shape.tool, commands, fixed, {name: low for name, (low, _) in group.ranges.items()}]
    )
    texts = list(_texts_in([fixed, commands, shape.numbers]))
    if masker.count or any(MASK in each or not each.isprintable() or visible(each) != each for each in texts):
        return None
    if any(map(is_destructive, _texts_in([list(fixed.values()), commands]))):
        return None
    conditions = {
        "tool": shape.tool,
        **({"command": commands} if commands else {}),
        "when": " && ".join(_conditions(shape, group, fixed)),
    }
    label = re.sub(r"[^A-Za-z0-9_]+", "-", shape.job or shape.tool)[:40].strip("-_") or "rule"
    name = f"{label}-{sha256(json.dumps(conditions))[:6]}"
    written = {"name": name, **conditions, "then": "allow", "limit": {"max": group.busiest_day, "per": "1d"}}
    text = yaml.safe_dump([written], sort_keys=False, width=10_000).rstrip("\n")
    try:
        rule = Rule.model_validate(yaml.safe_load(text)[0])
    except ValueError:
        return None
    if safe(text) != text:
        return None
    return Suggestion(shape.policy, shape.caller, shape.tool, shape.job, name, text, group.waits), rule


def _conditions(shape: Shape, group: Group, fixed: dict[str, Any]) -> Iterator[str]:
    yield f"caller == {_literal(shape.caller)}"
    if not shape.job:
        # An argument that nobody has seen could change what the call does. `command:` checks that itself.
        yield f"size(args) == {len(fixed) + len(shape.numbers)}"
    for name, value in fixed.items():
        yield f"{_argument(name)} == {_literal(value)}"
    for name, (low, high) in group.ranges.items():
        argument = _argument(name)
        yield f"{argument} == {low!r}" if low == high else f"{argument} >= {low!r} && {argument} <= {high!r}"


def _argument(name: str) -> str:
    is_plain = _FIELD.fullmatch(name) and not _CEL_KEYWORDS.fullmatch(name)
    return f"args.{name}" if is_plain else f"args[{_literal(name)}]"


def _literal(value: Any) -> str:
    """JSON is CEL too. Escapes make look-alike letters show, and CEL has no surrogate pairs."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[^ -~]", lambda found: _escape(ord(found[0])), text)


def _escape(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _texts_in(value: Any) -> Iterator[str]:
    return (each for each in keys_and_values(value) if isinstance(each, str))
