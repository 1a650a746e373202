"""A filled-in form becomes a command, the same way from a Slack modal and from the dashboard."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from blocks.viewmodel.forms import form_of, input_id, value_of
from blocks.viewmodel.grants import choice_of
from bot.services.requests.request_service import RequestService
from engine.content.forms import Field, typed
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.answers import edits
from engine.requests.commands import Command, Decide, Edit
from engine.requests.model import Request

# What is in each input, by its id.
Entered = Mapping[str, str | None]
Form = tuple[Field, ...]


async def form_for(
    request_service: RequestService, request: Request, choice: str | None, digest: str | None = None
) -> Form:
    """With no `choice`, the form that edits its args. With `digest`, as it was drawn for that version."""
    if choice is None:
        return edits.form_of(await request_service.content_of(request, digest))
    option = request.option(choice)
    return form_of(option) if option else ()


async def command_for(
    request_service: RequestService,
    actor: Actor,
    request: Request,
    digest: str,
    choice: str | None,
    entered: Entered,
    stage: str | None,
    questions_seen: int,
) -> Command:
    values = values_of(await form_for(request_service, request, choice), entered)
    if choice is None:
        content = await request_service.content_of(request)
        values = {name: edits.as_in_original(content.args[name], each) for name, each in values.items()}
        return Edit(actor, content, values, digest)
    comment = values.pop("", None)
    return Decide(
        actor,
        choice,
        comment,
        digest,
        values or None,
        grant=choice_of(entered),
        stage=stage,
        questions_seen=questions_seen,
    )


def values_of(form: Form, entered: Entered) -> dict[str, Any]:
    by_id = {input_id(number): field for number, field in enumerate(form)}
    return {field.name: value_of(field, entered[id]) for id, field in by_id.items() if id in entered}


def refilled(form: Form, before: Form, entered: Entered) -> Form:
    """`form`, holding what the person had changed in `before`. The other fields keep their newer values."""
    values, changed = values_of(before, entered), {}
    for field in before:
        value = values.get(field.name, "")
        with suppress(ValueError):
            value = value if field.type in ("list", "object") else typed(field, value)
            if value not in ("", field.initial):
                changed[field.name] = value
    return tuple(replace(field, initial=changed.get(field.name, field.initial)) for field in form)


def problems_of(form: Form, refusal: Refusal, redrawn: int = 0) -> dict[str, str]:
    """As sentences, by the id of the input beside which each belongs."""
    return {
        input_id(number, redrawn): problem if problem[0].isupper() else f"This {problem}."
        for number, field in enumerate(form)
        if (problem := refusal.fields.get(field.name))
    }
