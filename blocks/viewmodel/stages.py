"""What a request with stages shows: who has approved, what is still needed, and what comes next."""

from collections.abc import Container, Sequence

from blocks.kit.size_limits import clip
from blocks.viewmodel.mentions import calling
from blocks.viewmodel.status import voter_list
from blocks.viewmodel.text import Bold, Code, Icon, Person, Span, Text, UserText, join
from engine.config.policy import EVERYONE_IN_CHANNEL, USER_ID
from engine.permissions import Roster
from engine.requests.model import Places, Request
from engine.requests.stages.progress import Progress
from hitl.shared.safe_text import one_line, safe

# Ten stages must fit in one section of a card.
_MAX_LISTED, _MAX_NAME_BYTES = 3, 40
MAX_CALLED = 20
_MAX_NOTE_BYTES = 200


def to_mention(progress: Progress, roster: Roster, in_a_thread: bool, limit: int) -> list[str]:
    """The people and groups who can fill a place now."""
    ids: list[str] = []
    for name in (name for places in progress.with_room for name in places.names or roster.members):
        if name in roster.mention_of and not (in_a_thread and name == EVERYONE_IN_CHANNEL):
            ids.append(roster.mention_of[name])
        else:
            ids += sorted(roster.members.get(name, ()))
    return calling(ids, roster, lambda each: each in progress.awaited and each not in roster.away, limit)


def stage_lines(progress: Progress, may_mention_all: bool, away: Container[str]) -> Text:
    """A card must not mention a later stage's people, because posting it would call them."""
    lines: list[Text] = []
    for position, stage in enumerate(progress.stages):
        name = Bold(f"{clip(stage.name, _MAX_NAME_BYTES)}:")
        if position > progress.position:
            limit = _MAX_LISTED if position == progress.position + 1 else 1
            needs = _needs(stage.needs, [each.count for each in stage.needs], may_mention_all, limit)
            lines.append((Icon("⚪"), name, " later, ", *needs))
            continue
        matching = progress.matchings[position]
        voters = [each for each in progress.counted if any(each.by in held for held in matching.holders)]
        if position < progress.position:
            lines.append((Icon("✅"), name, " approved by ", *voter_list(voters, _MAX_LISTED)))
        else:
            so_far = (" (", *voter_list(voters, 10), ")") if voters else ()
            count = f" {len(voters)} of {stage.size}"
            needed = (_unless_away(span, () if may_mention_all else away) for span in _still_needed(progress))
            lines.append((Icon("👉"), name, count, *so_far, " · needs ", *needed))
    return join("\n", lines)


def vote_notes(request: Request, limit: int, max_bytes: int = _MAX_NOTE_BYTES) -> list[Text]:
    """The latest notes that came with approvals. The last approval's is shown as the outcome's comment."""
    last = request.outcome and (request.outcome.by, request.outcome.comment)
    noted = [each for each in request.approvals.votes if each.note and (each.by, each.note) != last]
    return [
        (Person(each.by), " approved: ", UserText(clip(one_line(safe(each.note or "")), max_bytes)))
        for each in noted[-limit:]
    ]


def _unless_away(span: Span, away: Container[str]) -> Span:
    return "somebody who is away" if isinstance(span, Person) and span.id in away else span


def _still_needed(progress: Progress) -> Text:
    matching, with_room = progress.matchings[-1], list(progress.with_room)
    missing = [matching.missing(progress.stage.needs.index(each)) for each in with_room]
    if all(missing):
        return _needs(with_room, missing, True, _MAX_LISTED)
    # A voter fits several places, so which of them is left depends on who approves next.
    names = [name for each in with_room for name in each.names]
    return (f"{matching.unfilled} more from ", *_names(names, True, _MAX_LISTED))


def _needs(needs: Sequence[Places], counts: Sequence[int], may_mention: bool, limit: int) -> Text:
    listed = [
        (f"{count} from ", *_names(places.names, may_mention, min(limit, 2)))
        for places, count in zip(needs[:limit], counts, strict=False)
    ]
    others = sum(counts[limit:])
    return join(" and ", [*listed, (f"{others} more",) if others else ()])


def _names(names: Sequence[str], may_mention: bool, limit: int) -> Text:
    def shown(name: str) -> Text:
        if USER_ID.fullmatch(name):
            return (Person(name),) if may_mention else ("a named person",)
        return ("the channel",) if name == EVERYONE_IN_CHANNEL else (Code(clip(name, _MAX_NAME_BYTES)),)

    if len(names) > 1 and not may_mention and all(map(USER_ID.fullmatch, names)):
        return (f"{len(names)} named people",)
    others = ("others",) if len(names) > limit else ()
    return join(" or ", [*map(shown, names[:limit]), others]) or ("any approver",)
