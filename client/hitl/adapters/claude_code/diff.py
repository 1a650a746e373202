"""Claude Code's edits to a file, as a diff that leaves out no line."""

import json
from collections.abc import Iterator
from typing import Any

from hitl.shared.masking import mask

# Matching lines is quadratic at worst.
_MAX_LINES_MATCHED = 1000
# With its marks, the diff must stay within the limit on details.
_MAX_CHARACTERS = 50_000


def diff_of(tool: str, args: dict[str, Any]) -> str:
    """A reading aid beside the arguments. It is empty where the arguments are better shown alone."""
    match tool, args:
        case "Edit", {"old_string": str(), "new_string": str()}:
            edits = [args]
        case "MultiEdit", {"edits": list(edits)} if all(map(_is_plain_edit, edits)):
            pass
        case _:
            return ""
    texts = [edit[name] for edit in edits for name in ("old_string", "new_string")]
    # A diff can separate a secret from the name or header by which the server recognises it.
    if sum(map(len, texts)) > _MAX_CHARACTERS or any(mask(text) != text for text in texts):
        return ""
    path = str(args.get("file_path", ""))
    name = path if path.isprintable() else json.dumps(path)
    return "\n".join([f"--- {name}", f"+++ {name}", *map(_hunk, edits)])


def _is_plain_edit(edit: object) -> bool:
    match edit:
        case {"old_string": str(), "new_string": str(), **rest}:
            return rest.keys() <= {"replace_all"}
    return False


def _hunk(edit: dict[str, Any]) -> str:
    heading = "@@ every occurrence @@" if edit.get("replace_all") else "@@ one occurrence @@"
    return "\n".join([heading, *_lines(edit["old_string"], edit["new_string"])])


def _lines(old: str, new: str) -> Iterator[str]:
    # Only edits need it, and the hook starts for every call.
    from difflib import SequenceMatcher

    before, after = (text.replace("\r", "⟨U+000D⟩").split("\n") if text else [] for text in (old, new))
    if max(len(before), len(after)) > _MAX_LINES_MATCHED:
        yield from (f"- {line}" for line in before)
        yield from (f"+ {line}" for line in after)
        return
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        yield from (f"{' ' if tag == 'equal' else '-'} {line}" for line in before[old_start:old_end])
        if tag != "equal":
            yield from (f"+ {line}" for line in after[new_start:new_end])
