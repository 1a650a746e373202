"""As much of a request's content as there is room for. Cards, lists and modals all draw it here."""

from collections.abc import Sequence

import slackblocks as kit

from blocks.kit.elements import code, line
from blocks.kit.size_limits import Budget
from blocks.viewmodel.content.masked import ARGUMENTS, CHANGES, MaskedContent
from blocks.viewmodel.content.parts import Part, Run, paragraphs
from blocks.viewmodel.details.text import DETAILS
from blocks.viewmodel.text import plural

Drawn = list[kit.RichTextObject | None]

# Bytes of JSON around a part's text.
_LINE_OVERHEAD, _BOX_OVERHEAD = 130, 200
# Two more boxes or notes, for an excerpt that shows two pieces of a text.
_EXCERPT_OVERHEAD = 420
_MIN_TEXT, _MIN_EXCERPT = 30, 400
# Limits as (bytes, lines), which keep a card short enough to read at a glance.
_MAX_BY_LABEL = {DETAILS: (2400, 24), ARGUMENTS: (1600, 16), CHANGES: (800, 12)}
_MAX_IN_A_BOX, _MAX_IN_A_LINE = (1600, 20), (700, 1000)
_MAX_IN_A_SUMMARY, _MAX_FORMATTED = (2800, 40), (6000, 40)


def body(
    content: MaskedContent,
    budget: Budget,
    max_lines: int = 1000,
    notes: Sequence[kit.RichTextObject | None] = (),
) -> Drawn:
    """`notes` are the bot's own lines, which come after the summary of a plan or a diff."""
    drawn = {}
    for number, part in sorted(enumerate(content.parts), key=lambda each: _priority(each[1])):
        overhead = (_BOX_OVERHEAD if part.boxed else _LINE_OVERHEAD) + len(part.label)
        if budget.room < overhead + min(_MIN_TEXT, len(part.text)):
            budget.left_out += len(part.text)
            continue
        budget.room -= overhead
        max_bytes, lines = _limits(part)
        if part.boxed:
            # Only the details have no label, so a caller cannot make them look like the arguments.
            label = line(part.label) if part.label != DETAILS else None
            drawn[number] = [label, *_excerpt(part, budget, max_bytes, min(lines, max_lines))]
        else:
            drawn[number] = [line(f"{part.label}: ", budget.take(part.text, max_bytes))]
    in_order = [drawn.get(number, []) for number in range(len(content.parts))]
    in_order.insert(sum(part.is_summary for part in content.parts), list(notes))
    return [each for objects in in_order for each in objects]


def box(part: Part) -> Drawn:
    """Formatted text has a bar beside it all the way down, which sets it apart from the bot's own words."""
    if not part.runs:
        return [code(part.text, part.language)]
    return [
        code(runs[0].text, runs[0].language, border=True)
        if "code_block" in runs[0].styles
        else kit.RichTextQuote([_leaf(run) for run in runs])
        for runs in paragraphs(part.runs)
    ]


def _leaf(run: Run) -> kit.RichTextElement:
    bold, italic, strike, is_code = (
        each in run.styles or None for each in ("bold", "italic", "strike", "code")
    )
    if "link" in run.styles:
        return kit.RichTextLink(run.text, bold=bold, italic=italic, strike=strike)
    return kit.RichText(run.text, bold=bold, italic=italic, strike=strike, code=is_code)


def _priority(part: Part) -> int:
    """Lower numbers get room first: one-line parts are cheap, and the arguments are what will run."""
    if not part.boxed:
        return 0
    return 1 if part.is_summary else {ARGUMENTS: 2, CHANGES: 3, DETAILS: 5}.get(part.label, 4)


def _limits(part: Part) -> tuple[int, int]:
    if not part.boxed:
        return _MAX_IN_A_LINE
    if part.runs:
        return _MAX_FORMATTED
    return _MAX_IN_A_SUMMARY if part.is_summary else _MAX_BY_LABEL.get(part.label, _MAX_IN_A_BOX)


def _excerpt(part: Part, budget: Budget, max_bytes: int, max_lines: int) -> Drawn:
    """The whole text if it fits. Otherwise its start, and its end, where a log has its error."""
    start = part.start(min(max_bytes, budget.room), max_lines)
    if start.text == part.text:
        return _take(budget, start)
    room = min(max_bytes, budget.room - _EXCERPT_OVERHEAD)
    if room < _MIN_EXCERPT:
        budget.left_out += len(part.text) - len(start.text)
        return _take(budget, start) if start.runs else _take(budget, start._replace(text=f"{start.text}…"))

    budget.room -= _EXCERPT_OVERHEAD
    skipped, rest = part.text[: part.focus], part._replace(text=part.text[part.focus :])
    if part.focus:
        # The summary above has already named what is at risk, so a shorter excerpt will do.
        max_lines = max(2, max_lines // 2)
    # A summary is in order of risk, so its end says least.
    end_bytes, end_lines = (0, 0) if part.is_summary else (room // 3, max(1, max_lines // 3))
    start = rest.start(room, max_lines)
    if start.text != rest.text:
        start = rest.start(room - end_bytes, max(1, max_lines - end_lines))
    end = rest.end(end_bytes, end_lines, len(rest.text) - len(start.text))
    between = rest.text[len(start.text) : len(rest.text) - len(end.text)]
    budget.left_out += len(skipped) + len(between)
    return [_gap(skipped), *_take(budget, start), _gap(between), *_take(budget, end)]


def _take(budget: Budget, part: Part) -> Drawn:
    budget.room -= part.size
    return box(part)


def _gap(text: str) -> kit.RichTextObject | None:
    if not text:
        return None
    lines = text.removeprefix("\n").removesuffix("\n").count("\n") + 1
    count, unit = (lines, "line") if lines > 1 else (len(text), "character")
    return kit.RichTextSection(kit.RichText(f"… {count:,} {plural(count, unit)} not shown …", italic=True))
