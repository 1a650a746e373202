"""What a parsed script consists of."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

# Replaces each variable, substitution or arithmetic expansion, whose value only the shell knows.
PLACEHOLDER = "${_}"


class Feature(Enum):
    """Syntax beyond literal words, comments and the separators `;`, `&&`, `||`, `|` and newline."""

    ASSIGNMENT = auto()
    BACKGROUND = auto()
    # Loops, conditions, functions, `{ }`, `!`, `[[ ]]` and `(( ))`.
    COMPOUND = auto()
    # Variables, substitutions, arithmetic, braces, `$'...'` and `$"..."`.
    EXPANSION = auto()
    GLOB = auto()
    REDIRECTION = auto()
    SUBSHELL = auto()
    TILDE = auto()


@dataclass(frozen=True, slots=True)
class Word:
    # With quotes and escapes resolved. It is what the program receives unless one of the flags is set.
    text: str
    computed: bool = False
    glob: bool = False
    # It has an unquoted `~` where the shell puts a home folder.
    tilde: bool = False
    # As it was written. Empty for a word that is not in the script, such as one that xargs adds.
    source: str = ""

    @property
    def literal(self) -> bool:
        return not (self.computed or self.glob or self.tilde)


@dataclass(frozen=True, slots=True)
class Redirection:
    operator: str
    # For a heredoc, its body.
    target: Word
    # The number before the operator, if any.
    descriptor: str = ""

    @property
    def writes(self) -> bool:
        """Whether it opens a file for writing, which `2>&1` does not."""
        if self.operator == ">&" and (self.target.text.isdecimal() or self.target.text == "-"):
            return False
        return ">" in self.operator


@dataclass(frozen=True, slots=True)
class Command:
    """A simple command. It has no words if it only assigns or redirects."""

    words: tuple[Word, ...]
    # Each is `NAME=value`.
    assignments: tuple[Word, ...] = ()
    # Those of the loops and groups around it come first.
    redirections: tuple[Redirection, ...] = ()
    # It comes after a `|`. If a simple command is before the `|`, that is `upstream`.
    piped: bool = False
    upstream: "Command | None" = None
    # It was found among the arguments of an unknown program, which may or may not run it.
    guessed: bool = False
    # The operators and keywords between the words before it and its own, such as `&&` or `) ;`.
    joined_by: str = ""

    @property
    def program(self) -> str:
        """The first word without its folder or `.exe`, in lower case, since some systems ignore case."""
        return program_name(self.words[0]) if self.words else ""

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[1:]


@dataclass(frozen=True, slots=True)
class Script:
    # Those in substitutions, loops and functions are included.
    commands: tuple[Command, ...]
    # If false, `commands` may be incomplete or wrong, and nothing may be allowed on their account.
    understood: bool
    features: frozenset[Feature]

    @property
    def plain(self) -> bool:
        return self.understood and not self.features


def program_name(word: Word) -> str:
    return word.text.rpartition("/")[2].lower().removesuffix(".exe")


def joined(words: Sequence[Word]) -> Word:
    """The one text that `ssh`, `eval` or `echo` makes of several words."""
    return Word(" ".join(word.text for word in words), computed=any(word.computed for word in words))
