"""What `hitl policy replay` prints. The most dangerous change comes first."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from bot.replay.history import ALLOWED, OBJECTIONS, Change, Tally


def report(tally: Tally) -> Iterator[str]:
    if not tally.total:
        yield "There are no stored requests to replay."
        return
    if objected := [each for answer in OBJECTIONS for each in tally.changes if _is_risky(each, answer)]:
        count = sum(tally.changes[each] for each in objected)
        yield f"! People objected to {count:,} that this file would allow:"
        for change in objected:
            yield from _details(tally, change)
        yield ""
    yield f"Of {tally.total:,} stored requests, this file would have changed {tally.changes.total():,}."
    kinds = Counter[tuple[str, str]]()
    for change, count in tally.changes.items():
        kinds[change.before, change.after] += count
    for (before, after), count in sorted(kinds.items(), key=lambda each: (each[0][1] != ALLOWED, -each[1])):
        yield ""
        yield f"{before} → {after}: {count:,}"
        for change, _ in tally.changes.most_common():
            if (change.before, change.after) != (before, after):
                continue
            if change in objected:
                yield f"  {change.answer}: {tally.changes[change]:,}, as above"
            else:
                yield from _details(tally, change)
    yield ""
    yield f"unchanged: {tally.unchanged:,}"
    for reason, count in tally.skipped.most_common():
        yield f"not judged, {reason}: {count:,}"


def _is_risky(change: Change, answer: str) -> bool:
    return change.after == ALLOWED and change.answer == answer


def _details(tally: Tally, change: Change) -> Iterator[str]:
    if change.answer:
        yield f"  {change.answer}: {tally.changes[change]:,}"
    for each in tally.examples[change]:
        day = datetime.fromtimestamp(each.at, UTC).date()
        yield f"    {day}  {each.request_id}  {each.source}  {each.action}"
