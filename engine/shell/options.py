"""Separates a program's options from its operands, as getopt does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.shell.syntax import Word


@dataclass(frozen=True, slots=True)
class Arguments:
    # One entry for each option, with bundles such as `-fd` taken apart.
    options: tuple[tuple[str, Word | None], ...]
    operands: tuple[Word, ...]
    # Every option is among those that were described.
    known: bool
    # How many operands came before `--`, if there was one.
    before_dashes: int | None

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.options if name in names and value]


class Options:
    """Describes a program's options, as in `Options("-q --quiet -u= --user= -i?")`.

    One with `=` takes a value, attached or in the next word. One with `?` takes only an attached value.
    """

    def __init__(self, description: str = "") -> None:
        names = description.split()
        self._value_options = {name[:-1] for name in names if name.endswith("=")}
        self._attached = {name[:-1] for name in names if name.endswith("?")}
        self._names = {name.rstrip("=?") for name in names}

    def attaches(self, name: str) -> bool:
        return name in self._attached

    def read(self, words: Sequence[Word], *, anywhere: bool = False) -> Arguments:
        """The options end at the first operand, unless the program takes them `anywhere`."""
        options: list[tuple[str, Word | None]] = []
        operands: list[Word] = []
        before_dashes = None
        rest = iter(words)
        for word in rest:
            if word.text == "--":
                before_dashes = len(operands)
                break
            if word.text.startswith("-") and word.text != "-":
                for name, value in self._split(word):
                    if value is None and name in self._value_options:
                        value = next(rest, None)
                    options.append((name, value))
            else:
                operands.append(word)
                if not anywhere:
                    break
        known = all(name in self._names for name, _ in options)
        return Arguments(tuple(options), (*operands, *rest), known, before_dashes)

    def _split(self, word: Word) -> list[tuple[str, Word | None]]:
        name, equals, value = word.text.partition("=")
        if name.startswith("--") or (len(name) > 2 and name in self._names):
            return [(name, replace(word, text=value) if equals else None)]
        # A dictionary, so that a long run of one letter gives one option.
        bundle: dict[str, Word | None] = {}
        for position, letter in enumerate(word.text[1:], start=2):
            name = f"-{letter}"
            if name in self._value_options or name in self._attached:
                value = word.text[position:]
                bundle[name] = replace(word, text=value) if value else None
                break
            bundle[name] = None
        return list(bundle.items())
