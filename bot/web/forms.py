"""The inputs of a form, and keeping what a person has typed in them."""

from collections.abc import Mapping
from typing import NamedTuple

from blocks.viewmodel.forms import choice_text, choices_of, input_id
from bot.services.requests.forms import Form
from bot.web.template_filters import excerpt, label
from engine.content.forms import Field


class Input(NamedTuple):
    id: str
    field: Field
    value: str
    # Values with their labels, for a menu.
    choices: list[tuple[str, str]]
    problem: str | None

    @property
    def words(self) -> str:
        """The value as the person sees it. A menu sends the position of the choice."""
        return dict(self.choices).get(self.value, self.value)

    @property
    def is_one_line(self) -> bool:
        """Whether it starts as one line of text, so that Enter means "save" and not "new line"."""
        initial = self.field.initial
        return self.field.type == "text" and isinstance(initial, str) and "\n" not in initial


def inputs_of(form: Form, entered: Mapping[str, str], problems: Mapping[str, str]) -> list[Input]:
    inputs = []
    for number, field in enumerate(form):
        id, choices = input_id(number), choices_of(field)
        initial = choices.index(field.initial) if field.initial in choices else field.initial
        labels = (label(choice_text(each)) for each in choices)
        value = entered.get(id, "" if initial is None else str(initial))
        inputs.append(
            Input(id, field, value, [(str(n), text) for n, text in enumerate(labels)], problems.get(id))
        )
    return inputs


def changed_inputs(form: Form, entered: Mapping[str, str]) -> list[Input]:
    """The inputs whose value the person changed."""
    pairs = zip(inputs_of(form, entered, {}), inputs_of(form, {}, {}), strict=True)
    return [typed for typed, drawn in pairs if typed.value != drawn.value]


def carry_over(changes: list[Input], form: Form) -> list[Input]:
    """The inputs of a newer version of a form, holding the person's changes to an older one.

    Inputs that they left alone take the newer values, so that saving does not silently undo another edit.
    """
    by_name = {each.field.name: each for each in changes}
    inputs = []
    for current in inputs_of(form, {}, {}):
        mine = by_name.get(current.field.name)
        if mine is None:
            inputs.append(current)
            continue
        warning = None
        if current.field.initial != mine.field.initial and current.value != mine.value:
            warning = f"Meanwhile this was changed to “{excerpt(current.words, 200)}”. Saving replaces that."
        inputs.append(current._replace(value=mine.value, problem=warning))
    return inputs
