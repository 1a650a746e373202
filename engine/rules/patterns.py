"""A rule's `command:` patterns. They allow only their own spelling, but deny or ask about others too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

from engine.rules.parts import Part
from engine.shell.parser import parse
from engine.shell.programs import family
from engine.shell.syntax import Command, Feature, Word, program_name

_VERB = re.compile(r"[a-z][\w:-]*")
# A longer word after one dash, such as `-delete`, is one option.
_SHORT_BUNDLE = re.compile(r"-[a-zA-Z]{2,3}")
_LETTERS = re.compile(r"-([a-zA-Z]++)")

# For each program, the options that mean the same.
_SYNONYMS = {
    "git": ({"-f", "--force"},),
    "rm": ({"-f", "--force"}, {"-r", "-R", "--recursive"}),
}


class Likeness(IntEnum):
    NO = 0
    # It depends on what only the shell or the program knows, such as the value of a variable.
    MAYBE = 1
    YES = 2


@dataclass(frozen=True)
class Pattern:
    words: tuple[str, ...]
    # It ends with `*`.
    open_ended: bool = False
    assignments: tuple[str, ...] = ()

    @classmethod
    def prefix(cls, words: Sequence[str]) -> Self:
        """The pattern `words *`. No character in the words is special."""
        if not words:
            raise ValueError("a prefix needs at least one word")
        return cls(tuple(words), open_ended=True)

    @classmethod
    def read(cls, text: str) -> Self:
        script = parse(text)
        if not (script.understood and len(script.commands) == 1):
            raise ValueError(f"{text!r:.80} is not one command; give each part a pattern of its own")
        words, assignments = script.commands[0].words, script.commands[0].assignments
        if open_ended := bool(words) and words[-1].source == "*":
            words = words[:-1]
        if not words:
            raise ValueError(f"{text!r:.80} names no program; for every command, write `tool: Bash`")
        if any(word.glob for word in words):
            raise ValueError(
                f"{text!r:.80} has a wildcard; a pattern is whole words and may end with a separate *, "
                "as in `npm run *`"
            )
        is_plain = all(word.literal for word in (*assignments, *words))
        if not (is_plain and script.features <= {Feature.ASSIGNMENT, Feature.GLOB}):
            raise ValueError(f"{text!r:.80} has shell syntax; a pattern is plain words and may end with *")
        return cls(tuple(word.text for word in words), open_ended, tuple(each.text for each in assignments))

    def covers(self, part: Part) -> bool:
        """For an allow rule: whether the part is these very words, and after a `*` only plain ones."""
        words, assignments = part.command.words, part.command.assignments
        compared = words[: len(self.words)] if self.open_ended else words
        return (
            len(compared) == len(self.words)
            and tuple(word.text for word in compared) == self.words
            and tuple(each.text for each in assignments) == self.assignments
            and all(word.literal for word in (*assignments, *words))
            and not part.inputs
        )

    @cached_property
    def program(self) -> str:
        return family(program_name(Word(self.words[0])))

    @cached_property
    def verb(self) -> str | None:
        return self.words[1] if len(self.words) > 1 and _VERB.fullmatch(self.words[1]) else None

    def likeness(self, command: Command) -> Likeness:
        """For a deny or ask rule, given a command of this program. Options may be anywhere, in any order."""
        if not set(self.assignments) <= {each.text for each in command.assignments}:
            return Likeness.NO
        if self.verb is None:
            return self._likeness_of(self.words[1:], (), command.arguments)
        best = Likeness.NO
        for position, word in enumerate(possible_verbs(command)):
            if word.text == self.verb:
                before, after = command.arguments[:position], command.arguments[position + 1 :]
                return max(best, self._likeness_of(self.words[2:], before, after))
            if may_be_any_verb(word):
                best = Likeness.MAYBE
        return best

    def _likeness_of(self, wanted: Sequence[str], before: Sequence[Word], after: Sequence[Word]) -> Likeness:
        """`before` and `after` are the words on either side of the verb."""
        options, operands = _split(wanted)
        early_options, early_values = _split([word.text for word in before])
        given_options, given_operands = _split([word.text for word in after])
        missing = options - self._meanings(given_options | early_options, given_operands)
        has_operands = operands <= given_operands | early_values
        has_more = not self.open_ended and not (given_options <= options and given_operands <= operands)
        if has_operands and not missing and not has_more:
            return Likeness.YES
        if any(word.computed or word.glob for word in (*before, *after)):
            return Likeness.MAYBE
        # Another option, as in `terraform apply -auto-approve`, seldom makes it another command.
        if has_operands and not missing and given_operands <= operands:
            return Likeness.MAYBE
        # Many programs take the start of a long option for the whole.
        starts = tuple(each for each in given_options if each.startswith("--"))
        is_abbreviated = bool(missing) and all(each.startswith(starts) for each in missing)
        return Likeness.MAYBE if has_operands and is_abbreviated else Likeness.NO

    def _meanings(self, options: set[str], operands: set[str]) -> set[str]:
        """The options, with each letter that may be one, and their other spellings."""
        found = set(options)
        for letters in filter(None, map(_LETTERS.match, options)):
            found |= {f"-{letter}" for letter in set(letters[1])}
        if self.words[:2] == ("git", "push") and any(each.startswith("+") for each in operands):
            found.add("--force")
        return found.union(*(each for each in _SYNONYMS.get(self.program, ()) if each & found))


def possible_verbs(command: Command) -> Iterator[Word]:
    """Its arguments, up to the first that is certainly neither an option nor an option's value."""
    may_be_a_value = False
    for word in command.arguments:
        yield word
        is_option = word.text.startswith(("-", "+"))
        if not (is_option or may_be_a_value or word.computed):
            return
        may_be_a_value = is_option and "=" not in word.text


def may_be_any_verb(word: Word) -> bool:
    # `git -c alias.p=push p` gives a verb another name.
    return word.computed or word.glob or word.text.lower().startswith("alias.")


def _split(words: Sequence[str]) -> tuple[set[str], set[str]]:
    """The options, with `-rf` as two, and the other words, which include the value in `--name=value`."""
    options, operands = set(), set()
    for word in words:
        if _SHORT_BUNDLE.fullmatch(word):
            options |= {f"-{letter}" for letter in word[1:]}
        elif word.startswith("-") and word.strip("-"):
            name, equals, value = word.partition("=")
            options.add(name)
            if equals:
                operands.add(value)
        elif word != "--":
            operands.add(word.removeprefix("./").rstrip("/"))
    return options, operands
