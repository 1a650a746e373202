"""A form for each action, for people to copy and fill in."""

from pathlib import Path

from hitl.bridge.files import UnusableFile, read_text_file, version_of, write_atomically
from hitl.shared.constants import STEERING

# For each action: its purpose, the label of its text field, and its checkboxes.
_FORMS = {
    "abort": ("Stops the task for good.", "Reason", ["Roll back to the state before the task began"]),
    "redirect": ("Gives the task another goal.", "New direction", ["Keep the work done so far"]),
    "pause": ("Holds the task until it is resumed.", "Reason", ["Wait until I resume"]),
    "resume": ("Lifts a pause that came from a file.", "Note", ["Go on"]),
    "skip-phase": ("Leaves out one phase or more.", "Phases", ["Skip the current phase"]),
    "feedback": ("Corrects the task, which goes on.", "Feedback", []),
    "approve": ("Approves nothing: the approvers get the open cards again.", "Note", ["Send them again"]),
    "priority": ("Changes the order of the work.", "Do first", []),
    "context": ("Tells the task something that it does not know.", "Context", []),
}
_HOW = "Copy this file into ../instructions/, and fill in or tick at least one line."


def write_missing(folder: Path) -> None:
    for action in STEERING:
        path = folder / f"{action}.md"
        if version_of(path) is None:
            write_atomically(path, _template(action))


def template_lines(folder: Path, action: str) -> set[str]:
    """The lines of the action's template, as people have changed it."""
    try:
        lines = read_text_file(folder / f"{action}.md").splitlines()
    except UnusableFile:
        return set()
    # Somebody may have filled in the template itself before copying it.
    field = f"{_FORMS[action][1]}:"
    return {line.strip() for line in lines if not line.startswith(field)}


def _template(action: str) -> str:
    purpose, field, boxes = _FORMS[action]
    parts = [f"# {action.replace('-', ' ').capitalize()}", f"<!-- {purpose}\n{_HOW} -->", f"{field}: ___"]
    return "\n\n".join([*parts, *(f"- [ ] {box}" for box in boxes)]) + "\n"
