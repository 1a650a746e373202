"""Labelled lines that the bot adds to what the caller wrote. Every surface draws whatever is listed here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from blocks.kit.size_limits import clip
from blocks.viewmodel.hours import hours_in_plain_text
from engine.requests.model import Request
from hitl.shared.safe_text import one_line, safe

WHY, EDITED, TOOL, RULE, RULE_ERROR = "Why", "Edited", "Tool", "Rule", "Rule error"
REDEEMED, HOURS = "Redeemed", "Hours"
_MAX_BYTES = 400
# A card is a request in Slack or on the dashboard. Plain text is email, the API and the CLI.
Medium = Literal["card", "plain_text"]


class Annotation(NamedTuple):
    label: str
    # Masked, and on one line.
    text: str


def annotations(request: Request, medium: Medium, has_reason: bool, edits: str) -> Iterator[Annotation]:
    """`has_reason` is whether the caller gave one, and `edits` is the summary of people's edits."""
    was_asked = not request.decided_by_rule
    if service := request.claim.redeemed_by:
        yield Annotation(REDEEMED, _short(f"by {service}, for exactly this tool and these arguments."))
    if request.tool:
        yield Annotation(TOOL, _short(request.tool))
    if routing := request.routing:
        sent = (
            f"sent this to the {request.policy} policy"
            if request.policy != routing.named_policy
            else "asks for a decision"
        )
        yield Annotation(RULE, _short(f"{routing.rule} {sent}. {routing.reason or ''}"))
        if routing.error:
            yield Annotation(RULE_ERROR, _short(routing.error))
    elif request.past_limit_of:
        # Without this, one part of a split refund would look like any other small request.
        yield Annotation(RULE, f"This would take {request.past_limit_of} past its limit, so people decide.")
    elif medium == "card" and was_asked and request.approves and not (has_reason or request.triggers):
        yield Annotation(WHY, f"The {request.policy} policy asks for a person's decision.")
    # A card says this beside its deadline, in the reader's own time zone.
    if medium == "plain_text" and (hours := hours_in_plain_text(request)):
        yield Annotation(HOURS, hours)
    # A card shows edits line by line, as a part of its content.
    if medium == "plain_text" and edits:
        yield Annotation(EDITED, edits)


def _short(text: str) -> str:
    return clip(one_line(safe(text)).strip(), _MAX_BYTES)
