"""What the server reads from a plan or a diff. Every surface shows it before the text itself."""

from collections.abc import Iterator
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache, cached

from blocks.viewmodel.content.parts import Part
from blocks.viewmodel.text import plural
from engine.content.model import Content
from engine.details.diff import Diff, File, read_diff
from engine.details.terraform import Plan, Resource, read_plan
from hitl.shared.safe_text import safe

_CACHED_CHARACTERS = 4_000_000
_MAX_ATTRIBUTES = 3


class Summary(NamedTuple):
    # They are masked, also for a person who reveals the values in the text.
    parts: tuple[Part, ...] = ()
    # The line of the details that matters most.
    first_line: str = ""


def summary_of(content: Content) -> Summary:
    has_one = content.details_format in ("terraform", "diff") and content.details.strip()
    return _read(content) if has_one else Summary()


def _characters(summary: Summary) -> int:
    return 500 + len(summary.first_line) + sum(len(part.text) for part in summary.parts)


@cached(LRUCache(_CACHED_CHARACTERS, _characters), key=lambda content: content.digest, lock=Lock())
def _read(content: Content) -> Summary:
    first_line = ""
    if content.details_format == "diff":
        parts = _diff_parts(read_diff(content.details))
    else:
        plan = read_plan(content.details)
        parts = _plan_parts(plan)
        first_line = next((each.header for each in _losses(plan) or plan.resources), "")
    return Summary(tuple(part._replace(text=safe(part.text), is_summary=True) for part in parts), first_line)


def _losses(plan: Plan) -> list[Resource]:
    return [each for action in ("destroy", "replace") for each in plan.resources if each.action == action]


def _plan_parts(plan: Plan) -> Iterator[Part]:
    if plan.counts is None:
        yield Part("⚠️ Plan", f"cannot tell what it changes, because {plan.problem}. Read the whole text.")
    else:
        drifted = sum(each.action == "drift" for each in plan.resources)
        yield Part("Plan", _counts(plan.counts) + (f" · {drifted:,} changed outside" if drifted else ""))
    at_least = "at least " if plan.counts is None else ""
    if losses := _losses(plan):
        listed = "\n".join(map(_loss, losses))
        yield Part(f"🔥 Destroyed or replaced ({at_least}{len(losses):,})", listed, True, "diff")
    if forgotten := [each.address for each in plan.resources if each.action == "forget"]:
        yield Part(f"No longer managed ({at_least}{len(forgotten):,})", "\n".join(forgotten), True)


def _counts(counts: dict[str, int]) -> str:
    if not any(counts.values()):
        return "no changes"
    replaced = f" ({counts['replace']:,} by replacement)" if counts["replace"] else ""
    words = [f"{counts['destroy']:,} to destroy{replaced}"]
    words += [f"{counts[name]:,} to {name}" for name in ("change", "add")]
    words += [f"{counts[name]:,} to {name}" for name in ("import", "move", "forget") if counts[name]]
    if outputs := counts["outputs"]:
        words.append(f"{outputs:,} {plural(outputs, 'output')} to change")
    return ", ".join(words)


def _loss(resource: Resource) -> str:
    names = list(dict.fromkeys(resource.forced_by))
    causes = ", ".join(names[:_MAX_ATTRIBUTES] + ["…"] * (len(names) > _MAX_ATTRIBUTES))
    return f"- {resource.action} {resource.address}" + (f" (forced by {causes})" if causes else "")


def _diff_parts(diff: Diff) -> Iterator[Part]:
    files = diff.files
    if diff.problem:
        yield Part("⚠️ Diff", f"cannot tell what it changes, because {diff.problem}. Read the whole text.")
    elif len(files) == 1:
        yield Part("Diff", _file(files[0]))
    else:
        added, removed = sum(each.added for each in files), sum(each.removed for each in files)
        deleted = sum("deleted" in each.notes for each in files)
        of_them = f" ({deleted:,} deleted)" if deleted else ""
        yield Part("Diff", f"{len(files):,} files{of_them}, +{added:,} -{removed:,}")
        yield Part("Files", "\n".join(map(_file, sorted(files, key=_risk))), True)


def _risk(file: File) -> tuple[bool, bool, int]:
    """Deleted files come first, then changes that have no lines to read, and then the largest."""
    return "deleted" not in file.notes, file.notes in ([], ["new"]), -file.added - file.removed


def _file(file: File) -> str:
    """The name comes last, so that it cannot imitate the counts."""
    lines = [f"+{file.added:,} -{file.removed:,}"] if file.added or file.removed or not file.notes else []
    return f"{', '.join([*lines, *file.notes])}: {file.name}"
