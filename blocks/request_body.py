"""As much of a request's content as there is room for. Cards, lists and modals all draw it here."""

import slackblocks as kit

from blocks.kit.elements import code, line
from blocks.kit.size_limits import Budget
from blocks.viewmodel.content import ARGUMENTS, CHANGES, DETAILS, MaskedContent, Part

# The JSON around a part's text.
_LINE_OVERHEAD, _BOX_OVERHEAD = 130, 180
_MIN_TEXT = 30
# Bytes and lines, so that a card can be taken in at a glance.
_MAX_BY_LABEL = {DETAILS: (2400, 24), ARGUMENTS: (1600, 16), CHANGES: (800, 12)}
_MAX_IN_A_BOX, _MAX_IN_A_LINE = (1600, 20), (700, None)


def body(content: MaskedContent, budget: Budget, max_lines: int = 1000) -> list[kit.RichTextObject | None]:
    fitted = {}
    # Short lines say most for their room, and the arguments are what will run.
    for number, part in sorted(enumerate(content.parts), key=lambda each: _turn(each[1])):
        overhead = (_BOX_OVERHEAD if part.boxed else _LINE_OVERHEAD) + len(part.label)
        if budget.room < overhead + min(_MIN_TEXT, len(part.text)):
            budget.left_out += len(part.text)
            continue
        budget.room -= overhead
        max_bytes, lines = _MAX_BY_LABEL.get(part.label, _MAX_IN_A_BOX if part.boxed else _MAX_IN_A_LINE)
        fitted[number] = part._replace(
            text=budget.take(part.text, max_bytes, lines and min(lines, max_lines))
        )
    return [drawn for number in sorted(fitted) for drawn in _drawn(fitted[number])]


def _turn(part: Part) -> int:
    return {ARGUMENTS: 1, CHANGES: 2, DETAILS: 4}.get(part.label, 3) if part.boxed else 0


def _drawn(part: Part) -> list[kit.RichTextObject | None]:
    if not part.boxed:
        return [line(f"{part.label}: ", part.text)]
    # Every other box is labelled, so that the details cannot pose as one of them.
    return [line(part.label) if part.label != DETAILS else None, code(part.text)]
