"""A query for a list, in the slash command's syntax. Buttons store it in the same syntax."""

import re
from dataclasses import dataclass, replace
from typing import Self

from engine.config.names import NAME
from engine.content.kinds import KINDS
from hitl.shared.constants import STEERING, Status
from hitl.shared.phrases import unknown

_VERBS = ("pending", "history", "show", "help", "tasks", "grants", "approve")
_FILTERS = ("policy", "kind", "from", "status")
_VALUES = {"kind": tuple(KINDS), "status": tuple(status.value for status in Status)}
CURSOR = re.compile(r"[0-9]{1,13}\.[0-9]{1,9}_req_[0-9a-v]{16}")
# It must fit in a block id, beside a cursor and a request's id and digest.
_MAX_CHARACTERS = 110


@dataclass(frozen=True)
class Query:
    verb: str = "pending"
    page: int = 1
    filters: tuple[tuple[str, str], ...] = ()
    # Only what was asked for this person.
    mine: bool = False
    id: str = ""
    # A cursor from the page before.
    after: str = ""
    # For history: what rules and grants decided, which is otherwise left out.
    by_rule: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, saying what is wrong."""
        # People paste ids with the backticks that the card shows them in.
        text = text.lower().replace("`", " ").replace("=", ":").replace(": ", ":")
        verb, *words = text.split() or ["pending"]
        if verb not in _VERBS:
            raise ValueError(unknown("command", verb, dict.fromkeys([*_VERBS, "login", *STEERING])))
        if verb in ("show", "approve"):
            if len(words) != 1:
                raise ValueError(f"{verb} takes one id")
            # Only a button can approve, so `approve` with a request's id shows its card.
            return cls("show" if words[0].startswith("req_") else verb, id=words[0])
        query = cls(verb)
        for word in words:
            query = query._with(word)
        if len(str(query.at(query.page))) > _MAX_CHARACTERS:
            raise ValueError(f"the limit is {_MAX_CHARACTERS} characters")
        return query

    def at(self, page: int, after: str = "") -> Self:
        return replace(self, page=page, after=after)

    def __str__(self) -> str:
        words = [
            self.id or str(self.page),
            *(f"{name}:{value}" for name, value in self.filters),
            *(["mine"] if self.mine else []),
            *(["rules"] if self.by_rule else []),
            *([f"after:{self.after}"] if self.after else []),
        ]
        return " ".join([self.verb, *words])

    def _with(self, word: str) -> Self:
        if word.isascii() and word.isdecimal() and len(word) < 9:
            return replace(self, page=int(word))
        if word == "mine":
            return replace(self, mine=True)
        if word == "rules" and self.verb == "history":
            return replace(self, by_rule=True)
        name, colon, value = word.partition(":")
        if name == "after" and CURSOR.fullmatch(value):
            return replace(self, after=value)
        if not colon:
            name, value = next((name for name, values in _VALUES.items() if word in values), word), word
        if name not in _FILTERS:
            raise ValueError(unknown("filter", name, [*(f"{each}:" for each in _FILTERS), "mine"]))
        if name in _VALUES and value not in _VALUES[name]:
            raise ValueError(unknown(name, value, _VALUES[name]))
        if not NAME.fullmatch(value):
            raise ValueError(f"{name}: needs a name after it")
        return replace(self, filters=(*self.filters, (name, value)))
