"""The options of a request whose content shapes them."""

from dataclasses import replace
from typing import Any

from engine.content.forms import Field, is_amount
from engine.content.kinds import ANSWER, KINDS, REPLAN, Option
from engine.content.model import Content
from hitl.shared.masking import mask

# The fact that makes one report of several anomalies.
REPORT = "anomalies"
_FOR_ALL = "same_action_for_all"


def own_options(content: Content) -> tuple[Option, ...]:
    """Returns no options if the kind's defaults apply.

    Options that a caller supplies can only end a request as `answered`.
    """
    usual = KINDS[content.kind].options
    if content.choices:
        return tuple(Option(each.id, each.label, recommended=each.recommended) for each in content.choices)
    if content.form:
        return (replace(ANSWER, prompt=None, form=content.form),)
    if items := report_of(content):
        return _report_options(items, tuple(option.id for option in usual))
    bounded = tuple(
        replace(each, form=tuple(_bounded(f, content) for f in each.form)) if each.form else each
        for each in usual
    )
    return bounded if bounded != usual else ()


def report_of(content: Content) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = content.facts.get(REPORT, []) if content.kind == "anomaly" else []
    return items


def actions_of(items: list[dict[str, Any]], choice: str, values: dict[str, Any]) -> list[dict[str, Any]]:
    """An answer to a report, as one answer for each of its anomalies."""
    actions = []
    for number, item in enumerate(items, 1):
        suffix = "" if choice == _FOR_ALL else f"_{number}"
        action, approach = values[f"action{suffix}"], values.get(f"approach{suffix}")
        comment = approach or (REPLAN.if_blank if action == REPLAN.id else None)
        actions.append({"task": item.get("task"), "choice": action, "comment": comment})
    return actions


def _report_options(items: list[dict[str, Any]], actions: tuple[str, ...]) -> tuple[Option, ...]:
    def fields(suffix: str, label: str) -> tuple[Field, Field]:
        hint = "For replan. Leave it blank, and the task proposes one."
        return (
            Field(f"action{suffix}", label, "enum", choices=actions),
            Field(f"approach{suffix}", f"Approach{suffix.replace('_', ' ')}", required=False, hint=hint),
        )

    each = (
        fields(f"_{number}", f"{number}. {mask(str(item.get('task', ''))):.150}")
        for number, item in enumerate(items, 1)
    )
    return (
        Option(_FOR_ALL, "Same action for all", form=fields("", "Action")),
        Option("handle_individually", "Handle individually", form=sum(each, ())),
    )


def _bounded(field: Field, content: Content) -> Field:
    floors = [value for name in field.above_facts if is_amount(value := content.facts.get(name))]
    return replace(field, above=max(floors)) if floors else field
