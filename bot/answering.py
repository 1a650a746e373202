"""A filled-in form becomes a command, the same way from a Slack modal and from the dashboard."""

from collections.abc import Mapping
from typing import Any

from blocks import inputs, modals
from bot.service import Service
from engine import editing
from engine.authority import Actor
from engine.commands import Command, Decide, Edit
from engine.forms import Field
from engine.request import Request
from engine.transition import Refusal

# What is in each input, by its id.
Entered = Mapping[str, str | None]
Form = tuple[Field, ...]


async def form_for(service: Service, request: Request, choice: str | None) -> Form:
    """With no `choice`, the form that edits its args."""
    if choice is None:
        return editing.form_of(await service.content_of(request))
    option = request.option(choice)
    return modals.form_of(option) if option else ()


async def command_for(
    service: Service, actor: Actor, request: Request, digest: str, choice: str | None, entered: Entered
) -> Command:
    values = values_of(await form_for(service, request, choice), entered)
    if choice is None:
        content = await service.content_of(request)
        return Edit(actor, content, values if digest == request.digest else {}, digest)
    comment = values.pop("", None)
    return Decide(actor, choice, comment, digest, values or None)


def values_of(form: Form, entered: Entered) -> dict[str, Any]:
    by_id = {modals.input_id(number): field for number, field in enumerate(form)}
    return {field.name: inputs.value_of(field, entered[id]) for id, field in by_id.items() if id in entered}


def problems_of(form: Form, refusal: Refusal) -> dict[str, str]:
    """As sentences, by the id of the input beside which each belongs."""
    return {
        modals.input_id(number): problem if problem[0].isupper() else f"This {problem}."
        for number, field in enumerate(form)
        if (problem := refusal.fields.get(field.name))
    }
