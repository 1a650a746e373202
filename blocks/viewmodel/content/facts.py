"""A request's facts and options, as text. The values are the caller's, already masked, and of any type."""

import json
from collections.abc import Iterator
from typing import Any

from engine.content.forms import is_amount
from engine.content.kinds import KINDS, FactType
from engine.content.options import REPORT
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount
from hitl.shared.safe_text import one_line

_BAR_CELLS = 10


def known_facts(kind: str, facts: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    """Yields (label, text, boxed) for each fact that the kind defines, and removes it from `facts`."""
    for fact in KINDS[kind].facts:
        if (value := facts.pop(fact.name, None)) is None:
            continue
        if fact.type == "list" and isinstance(value, list | dict):
            yield fact.label, "\n".join(_items(value)) or "none", bool(value)
            continue
        whole = facts.pop(fact.against, None) if fact.against else None
        # A target of at most 1 is read as a fraction: a required coverage of 0.8 means 80%.
        type = "fraction" if fact.type == "percent" and is_amount(whole) and 0 < whole <= 1 else fact.type
        text = _value(type, value)
        if whole is not None:
            bar = progress_bar(value, whole) if fact.bar else ""
            text = bar + fact.wording.format(text, _value(type, whole))
        yield fact.label, text, "\n" in text
        if suggestion := dict(fact.suggests).get(text):
            yield "Suggested", suggestion, False
    if kind == "anomaly":
        for number, item in enumerate(facts.pop(REPORT, ()), 1):
            rows = [*((label, text) for label, text, _ in known_facts(kind, item)), *item.items()]
            yield (
                f"Anomaly {number}",
                "\n".join(f"{label}: {one_line(_text(text))}" for label, text in rows),
                True,
            )


def listed_choices(choices: list[dict[str, Any]]) -> str:
    lines = []
    for number, choice in enumerate(choices, 1):
        recommended = " (recommended)" if choice["recommended"] else ""
        lines.append(f"{number}. {one_line(choice['label'])}{recommended}")
        notes = [("", [choice["description"]]), ("+ ", choice["pros"]), ("- ", choice["cons"])]
        lines += [f"   {sign}{one_line(note)}" for sign, texts in notes for note in texts if note]
    return "\n".join(lines)


def _items(value: list[Any] | dict[str, Any]) -> Iterator[str]:
    texts = (
        (f"{key}: {_text(item)}" for key, item in value.items())
        if isinstance(value, dict)
        else map(_text, value)
    )
    return ("• " + text.replace("\n", "\n  ") for text in texts)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _value(type: FactType, value: Any) -> str:
    if not is_amount(value):
        return _text(value)
    match type:
        case "amount":
            return format_amount(value)
        case "duration":
            return format_duration(value)
        case "percent" | "fraction":
            return f"{value * 100 if type == 'fraction' and value <= 1 else value:g}%"
    return str(value)


def progress_bar(part: Any, whole: Any) -> str:
    if not (is_amount(part) and is_amount(whole) and whole >= 1e-9 and part >= 0):
        return ""
    cells = min(_BAR_CELLS, int(part / whole * _BAR_CELLS))
    return f"{'█' * cells}{'░' * (_BAR_CELLS - cells)} {part / whole:.0%} · "
