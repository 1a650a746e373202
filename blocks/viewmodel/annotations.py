"""Labelled lines that the bot adds to what the caller wrote. Every surface draws whatever is listed here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from engine.requests.model import Request

WHY, EDITED = "Why", "Edited"
# A card is a request in Slack or on the dashboard. Plain text is email, the API and the CLI.
Medium = Literal["card", "plain_text"]


class Annotation(NamedTuple):
    label: str
    # Masked, and on one line.
    text: str


def annotations(request: Request, medium: Medium, has_reason: bool, edits: str) -> Iterator[Annotation]:
    """`has_reason` is whether the caller gave one, and `edits` is the summary of people's edits."""
    if medium == "card" and request.approves and not (has_reason or request.triggers):
        yield Annotation(WHY, f"The {request.policy} policy asks for a person's decision.")
    # A card shows edits line by line, as a part of its content.
    if medium == "plain_text" and edits:
        yield Annotation(EDITED, edits)
