"""Claude Code's changes to a file, as a diff that leaves out no line."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from hitl.masking import mask

# Matching lines is quadratic at worst.
_MOST_LINES_MATCHED = 1000


def diff_of(tool: str, args: dict[str, Any]) -> tuple[str, tuple[str, ...]]:
    """The diff, and the arguments that it shows in full. Both are empty for any other shape of call."""
    match tool, args:
        case "Write", {"content": str(content)}:
            return "\n".join(["@@ the whole file, replacing any that exists @@", *_lines("", content)]), (
                "content",
            )
        case "Edit", {"old_string": str(), "new_string": str()}:
            return _hunk(args), ("old_string", "new_string")
        case "MultiEdit", {"edits": list(edits)} if edits and all(map(_is_plain_edit, edits)):
            return "\n".join(map(_hunk, edits)), ("edits",)
    return "", ()


def _is_plain_edit(edit: object) -> bool:
    match edit:
        case {"old_string": str(), "new_string": str(), **rest}:
            return rest.keys() <= {"replace_all"}
    return False


def _hunk(edit: dict[str, Any]) -> str:
    heading = "@@ every occurrence @@" if edit.get("replace_all") else "@@ one occurrence @@"
    return "\n".join([heading, *_lines(edit["old_string"], edit["new_string"])])


def _lines(old: str, new: str) -> Iterator[str]:
    # Masked first: a diff can part a private key's lines from the heading by which the server knows them.
    masked = mask(old), mask(new)
    before, after = (text.replace("\r", "⟨U+000D⟩").split("\n") if text else [] for text in masked)
    # Two different secrets mask alike, and would pass for an unchanged line.
    if masked != (old, new) or max(len(before), len(after)) > _MOST_LINES_MATCHED:
        yield from (f"- {line}" for line in before)
        yield from (f"+ {line}" for line in after)
        return
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        yield from (f"{' ' if tag == 'equal' else '-'} {line}" for line in before[old_start:old_end])
        if tag != "equal":
            yield from (f"+ {line}" for line in after[new_start:new_end])
