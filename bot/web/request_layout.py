"""How the dashboard lays out a request's view model."""

from blocks.viewmodel.buttons import Button, ButtonKind
from blocks.viewmodel.request import RequestViewModel

MAX_NAME_BYTES = 200
# A list shows a request whole up to this size. A longer one is approved on its own page.
_MAX_CHARACTERS, _MAX_LINES = 900, 14
# What each kind of button posts, if it is not the id of its option.
_POSTED = {
    ButtonKind.REVEAL_FIRST: ("reveal", "guessed"),
    ButtonKind.ALLOW_SIMILAR: ("similar", "1"),
    ButtonKind.REVEAL_BEFORE_SIMILAR: ("reveal", "similar"),
    ButtonKind.APPROVE_WITH_NOTE: ("note", "1"),
    ButtonKind.WITHDRAW_VOTE: ("withdraw", "1"),
    ButtonKind.EDIT: ("edit", "1"),
    ButtonKind.SHOW_MASKED: ("reveal", "passwords"),
}
_OPEN_ANOTHER_STEP = (
    ButtonKind.OPEN_FORM,
    ButtonKind.REVEAL_FIRST,
    ButtonKind.ALLOW_SIMILAR,
    ButtonKind.REVEAL_BEFORE_SIMILAR,
    ButtonKind.APPROVE_WITH_NOTE,
    ButtonKind.EDIT,
)


def fits_in_a_list(view: RequestViewModel) -> bool:
    lines = sum(1 + part.text.count("\n") for part in view.content.parts)
    return view.content.length <= _MAX_CHARACTERS and lines <= _MAX_LINES and not view.request.questions


def version(view: RequestViewModel) -> str:
    """The page's script compares this to learn that the buttons on screen no longer apply."""
    request = view.request
    questions = [f"{each.number}:{each.status}" for each in request.questions]
    return " ".join(filter(None, [request.digest, str(view.may_act), request.stage, *questions]))


def buttons(view: RequestViewModel, whole: bool) -> list[Button]:
    """A request that must be read first has one link for that, which stands for both ways to approve."""
    shown = (*view.buttons(whole), *view.secondary_buttons, *view.note_buttons(whole), *view.withdraw_buttons)
    return [each for each in shown if not each.already and each.kind is not ButtonKind.READ_BEFORE_SIMILAR]


def posted(button: Button) -> tuple[str, str] | None:
    """The name and value that the button sends. With None it is a link to the request's own page."""
    if button.kind is ButtonKind.READ_FIRST:
        return None
    return _POSTED.get(button.kind, ("choice", button.option_id))


def caption(button: Button) -> str:
    return f"{button.label}…" if button.kind in _OPEN_ANOTHER_STEP else button.label
