"""As much of a request's content as there is room for. Cards, lists and modals all draw it here."""

import slackblocks as kit

from blocks.kit.elements import code, line
from blocks.kit.size_limits import Budget
from blocks.viewmodel.content import ARGUMENTS, CHANGES, DETAILS, MaskedContent, Part

# Bytes of JSON around a part's text.
_LINE_OVERHEAD, _BOX_OVERHEAD = 130, 180
_MIN_TEXT = 30
# Limits as (bytes, lines), which keep a card short enough to read at a glance.
_MAX_BY_LABEL = {DETAILS: (2400, 24), ARGUMENTS: (1600, 16), CHANGES: (800, 12)}
_MAX_IN_A_BOX, _MAX_IN_A_LINE = (1600, 20), (700, None)


def body(content: MaskedContent, budget: Budget, max_lines: int = 1000) -> list[kit.RichTextObject | None]:
    fitted = {}
    # Room goes first to one-line parts, which are cheap, and then to the arguments, which are what will run.
    for number, part in sorted(enumerate(content.parts), key=lambda each: _priority(each[1])):
        overhead = (_BOX_OVERHEAD if part.boxed else _LINE_OVERHEAD) + len(part.label)
        if budget.room < overhead + min(_MIN_TEXT, len(part.text)):
            budget.left_out += len(part.text)
            continue
        budget.room -= overhead
        max_bytes, lines = _MAX_BY_LABEL.get(part.label, _MAX_IN_A_BOX if part.boxed else _MAX_IN_A_LINE)
        fitted[number] = part._replace(
            text=budget.take(part.text, max_bytes, lines and min(lines, max_lines))
        )
    return [drawn for number in sorted(fitted) for drawn in _draw_part(fitted[number])]


def _priority(part: Part) -> int:
    """Lower numbers get room first."""
    if not part.boxed:
        return 0
    return {ARGUMENTS: 1, CHANGES: 2, DETAILS: 4}.get(part.label, 3)


def _draw_part(part: Part) -> list[kit.RichTextObject | None]:
    if not part.boxed:
        return [line(f"{part.label}: ", part.text)]
    # Only the details have no label, so a caller cannot make them look like the arguments.
    return [line(part.label) if part.label != DETAILS else None, code(part.text)]
