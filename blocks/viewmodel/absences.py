"""What is said about an absence, on every surface."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from blocks.viewmodel.text import Bold, Code, Icon, Person, Text, Time, join
from engine.absence.model import Absence

_MAX_POLICIES = 10
BACK: Text = (Icon("👋"), Bold("You are back."), " You are called again, and nobody stands in for you.")
WAS_NOT_AWAY: Text = ("You were not marked as away, so nothing has changed.",)


@dataclass(frozen=True)
class Departure:
    """An absence that has just been set, and what its stand-in may do under each of the person's policies."""

    absence: Absence
    zone: tzinfo
    replaced_another: bool
    # The policy's `delegates` name the stand-in.
    stands_in_under: tuple[str, ...]
    # They do not, but the stand-in is one of its approvers.
    approver_under: tuple[str, ...]
    no_right_under: tuple[str, ...]

    @property
    def end_in_words(self) -> str:
        end = datetime.fromtimestamp(self.absence.until, self.zone)
        if end.time() == time():
            last = end - timedelta(days=1)
            return f"until the end of {last:%A} {last.day} {last:%B %Y} ({self.zone})"
        return f"until {end:%A} {end.day} {end:%B %Y at %H:%M} ({self.zone})"

    @property
    def summary(self) -> Text:
        replaces = " This replaces your earlier absence." if self.replaced_another else ""
        away = (Icon("🌴"), Bold(f"You are away {self.end_in_words}."), replaces)
        return join("\n", [away, ("You will not be called, but can still decide.",), *self._about_stand_in])

    @property
    def _about_stand_in(self) -> list[Text]:
        if self.absence.stand_in is None:
            return [("Nobody stands in for you.",)]
        who = Person(self.absence.stand_in)
        own_right = ", and gains no right there, as its delegates do not name them."
        lines = [
            (self.stands_in_under, " stands in for you under ", "."),
            (self.approver_under, " already approves under ", own_right),
            (self.no_right_under, " cannot stand in under ", ", whose delegates do not name them."),
        ]
        said: list[Text] = [(who, verb, *_names(names), rest) for names, verb, rest in lines if names]
        return said or [("No policy names you as an approver, so ", who, " has nothing to take over.")]


def absence_line(absence: Absence) -> Text:
    stand_in = (" · named ", Person(absence.stand_in), " as stand-in") if absence.stand_in else ()
    return (Person(absence.person), " is away until ", Time(absence.until), *stand_in)


def _names(policies: tuple[str, ...]) -> Text:
    more = f" and {len(policies) - _MAX_POLICIES} more" if len(policies) > _MAX_POLICIES else ""
    return (*join(", ", [(Code(name),) for name in policies[:_MAX_POLICIES]]), more)
