"""Whom a message mentions, so that it calls everybody who is wanted and as few others as it can."""

from collections.abc import Callable, Sequence

from blocks.viewmodel.text import MAX_MENTIONS
from engine.permissions import Roster


def calling(
    mentions: Sequence[str], roster: Roster, is_wanted: Callable[[str], bool], limit: int = MAX_MENTIONS
) -> list[str]:
    """A group in which somebody is not wanted is called person by person, if the message has room.

    Otherwise the largest groups are mentioned whole, since a needless ping does less harm than a missing one.
    """
    groups = {id: roster.members[name] for name, id in roster.mention_of.items()}
    called: dict[str, list[str]] = {}
    for id in mentions:
        people = groups.get(id, frozenset([id]))
        wanted = list(filter(is_wanted, people))
        called[id] = [id] if len(wanted) == len(people) else wanted
    for id in sorted(called, key=lambda each: -len(called[each])):
        if len(called[id]) > 1 and len(set().union(*called.values())) > limit:
            called[id] = [id]
    return list(dict.fromkeys(each for ids in called.values() for each in sorted(ids)))


def without_the_absent(mentions: Sequence[str], roster: Roster, limit: int = MAX_MENTIONS) -> list[str]:
    if not roster.away:
        return list(mentions)
    return calling(mentions, roster, lambda person: person not in roster.away, limit)
