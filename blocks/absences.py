"""Messages about absence: who is away, and what is open for somebody who arrives or takes over."""

from collections.abc import Sequence

from blocks.buttons import inbox_button
from blocks.kit.elements import Json, Message, actions, context, line, rich, section, to_json_blocks
from blocks.kit.mrkdwn import mrkdwn
from blocks.lists import Blocks, Page
from blocks.modals import form_modal
from blocks.viewmodel.absences import absence_line
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.text import Bold, Code, Icon, Person, Text, Time, join, plural
from engine.absence.model import Absence
from engine.content.forms import Field
from engine.deliveries import TellWhatIsOpen

REQUESTS_IN_A_SUMMARY = 5
# A section holds 3,000 characters.
_MAX_LISTED = 15
_TO_WHOM = Field(
    "to", "To whom?", "person", hint="They must already be able to decide it, and get its card by DM."
)


def handover_modal(view: RequestViewModel, state: str) -> Json:
    return form_modal(view, "Hand over", (_TO_WHOM,), state)


def who_is_away(absences: Sequence[Absence], command: str) -> str:
    lines = [absence_line(each) for each in absences[:_MAX_LISTED]] or [("Nobody you work with is away.",)]
    if len(absences) > _MAX_LISTED:
        lines.append((f"The dashboard lists {len(absences) - _MAX_LISTED} more.",))
    usage = (
        *("To go away, type ", Code(f"{command} away 3d [@person]"), " or "),
        *(Code(f"{command} away until DATE [@person]"), ". ", Code(f"{command} back"), " ends it."),
    )
    return mrkdwn(join("\n", [*lines, usage]))


def what_is_open(note: TellWhatIsOpen, absence: Absence | None, page: Page, marker: str) -> Message:
    """`absence` is that of the person who named the reader as their stand-in."""
    opening: Text
    if absence:
        until = (" is away until ", Time(absence.until), ", and has named you as their stand-in.")
        opening = (Icon("🌴"), Person(absence.person), *until)
    elif note.why == "joined":
        opening = (Icon("👋"), "You have joined ", Code(note.about), ".")
    else:
        opening = (Icon("👋"), "Welcome back.")
    count = f"{page.total:,} open {plural(page.total, 'request')}" if page.total else "No open request"
    text = mrkdwn((*opening, " ", Bold(count), " can be decided by you now."))
    blocks: Blocks = [section(text)]
    for view in page.rows:
        link = view.card_link(page.workspace_url, note.to)
        blocks += [rich(line(text=view.content.name(300))), context(mrkdwn((*view.deadline, " · ", *link)))]
    if page.total:
        blocks.append(actions([inbox_button()]))
    return Message(text, to_json_blocks(blocks, marker))
