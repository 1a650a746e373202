"""Reads one word as bash does: quotes, escapes, line continuations and expansions."""

import re
from abc import ABC, abstractmethod

from engine.shell.limits import MAX_DEPTH, Budget, Unreadable
from engine.shell.syntax import PLACEHOLDER, Feature, Word

WORD_ENDS = " \t\n;&|()<>"
# A fast path for words with no quotes, escapes or expansions.
_SIMPLE_WORD = re.compile(r"[\w./:=@+-]++(?=[ \n;&|)]|\Z)")
_UNQUOTED = re.compile(r"""[^ ;&|()<>'"\\$`\x00-\x1f\x7f]++""")
_DOUBLE_QUOTED = re.compile(r'[^"\\$`]++')
_HEREDOC_TEXT = re.compile(r"[^\\$`]++")
_BRACKETED = re.compile(r"""[^(){}'"\\$`]++""")
# Inside `${...}` and `$((...))`, single quotes protect the excluded characters only in some contexts.
_INERT_SINGLE_QUOTES = re.compile(r"""'[^'"\\$`(){}]*+'""")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+|[0-9@*#?$!-]")
_PARAMETER_START = re.compile(r"[\w@*#?$!-]")
_BACKTICKS = re.compile(r"`((?:[^`\\]++|\\.)*+)`", re.DOTALL)
_ANSI_QUOTES = re.compile(r"'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_ANSI_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))", re.DOTALL
)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_GLOB = re.compile(r"[*?\[]")
_TILDE = re.compile(r"(?:^|[=:])~")


class WordReader(ABC):
    """Holds a position in a text. A subclass reads the scripts that substitutions contain."""

    def __init__(self, text: str, budget: Budget, features: set[Feature], depth: int) -> None:
        self.text = text
        self.offset = 0
        self.budget = budget
        self.features = features
        self.depth = depth
        self._expansions = 0

    @abstractmethod
    def read_substitution(self) -> None:
        """Reads from after an opening parenthesis to after the one that closes it."""

    @abstractmethod
    def read_backticks(self, script: str) -> None: ...

    def peek(self, length: int = 1) -> str:
        return self.text[self.offset : self.offset + length]

    def take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.offset)
        if not found:
            return ""
        self.offset = found.end()
        return found[0]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable

    def at_word(self) -> bool:
        # The end of the text is the empty string, which is in every string.
        return self.peek() not in WORD_ENDS or self.peek(2) in ("<(", ">(")

    def read_word(self) -> Word:
        if simple := self.take(_SIMPLE_WORD):
            self.budget.spend()
            return Word(simple, source=simple)
        start, expansions = self.offset, self._expansions
        pieces = []
        # The word with each quoted piece blanked out, since only the rest can be a glob or braces.
        unquoted = ""
        while self.at_word():
            self.budget.spend()
            if piece := self.take(_UNQUOTED):
                pieces.append(piece)
                unquoted += piece
            elif self.peek(2) == "\\\n":
                self.offset += 2
            else:
                pieces.append(self._read_quoted_or_expanded())
                unquoted += "_"
        braces = "{" in unquoted and _has_braces(unquoted)
        word = Word(
            "".join(pieces),
            computed=braces or self._expansions > expansions,
            glob=unquoted not in ("[", "[[") and bool(_GLOB.search(unquoted)),
            tilde="~" in unquoted and bool(_TILDE.search(unquoted)),
            source=self.text[start : self.offset],
        )
        if braces:
            self.features.add(Feature.EXPANSION)
        if word.glob:
            self.features.add(Feature.GLOB)
        if word.tilde:
            self.features.add(Feature.TILDE)
        return word

    def read_heredoc_body(self) -> Word:
        """Reads the whole text as the body of a heredoc whose delimiter is not quoted."""
        text = self._interpolated(_HEREDOC_TEXT, "$`\\", end="")
        return Word(text, computed=self._expansions > 0, source=self.text)

    def read_arithmetic(self) -> None:
        """Reads from after `((` to after `))`."""
        self._bracketed(")")
        if self.peek() != ")":
            raise Unreadable
        self.offset += 1

    def _read_quoted_or_expanded(self) -> str:
        first = self.peek()
        if first == "'":
            end = self.text.find("'", self.offset + 1)
            if end < 0:
                raise Unreadable
            start, self.offset = self.offset + 1, end + 1
            return self.text[start:end]
        if first == '"':
            return self._double_quoted()
        if first == "\\":
            escaped = self.peek(2)[1:]
            if escaped in ("", "\r"):
                raise Unreadable
            self.offset += 2
            return escaped
        if first in "<>":
            self.offset += 2
            self.read_substitution()
            return self._placeholder()
        if self.peek(2) == "$'":
            return self._ansi_quoted()
        if self.peek(2) == '$"':
            self.features.add(Feature.EXPANSION)
            self.offset += 1
            return self._double_quoted()
        if first in "$`":
            return self._expansion(escapable="$`\\")
        # A control character. Shells differ on whether one such as a carriage return ends a command.
        raise Unreadable

    def _double_quoted(self) -> str:
        self.offset += 1
        return self._interpolated(_DOUBLE_QUOTED, '$`\\"', end='"')

    def _interpolated(self, ordinary: re.Pattern[str], escapable: str, end: str) -> str:
        pieces = [self.take(ordinary)]
        while (first := self.peek()) != end:
            self.budget.spend()
            if not first:
                raise Unreadable
            if first == "\\":
                pair = self.peek(2)
                self.offset += len(pair)
                if pair != "\\\n":
                    pieces.append(pair[1:] if pair[1:] in escapable else pair)
            else:
                pieces.append(self._expansion(escapable))
            pieces.append(self.take(ordinary))
        self.offset += len(end)
        return "".join(pieces)

    def _expansion(self, escapable: str) -> str:
        if self.peek() == "`":
            quoted = self.take(_BACKTICKS)
            if not quoted:
                raise Unreadable
            script = quoted[1:-1]
            self.budget.spend(script.count("\\"))
            self.read_backticks(re.sub(rf"\\(?:\n|([{re.escape(escapable)}]))", r"\1", script))
            return self._placeholder()
        self.offset += 1
        if self.peek() == "[" or self.peek(2) == "\\\n" or self.peek(3) == "(\\\n":
            raise Unreadable
        if self.peek(2) == "((":
            self.offset += 2
            self.read_arithmetic()
        elif self.peek() == "(":
            self.offset += 1
            self.read_substitution()
        elif self.peek() == "{":
            self.offset += 1
            self._parameter()
        elif not self.take(_VARIABLE):
            return "$"
        return self._placeholder()

    def _placeholder(self) -> str:
        """Records that the word has an expansion, and returns the text that stands for its value."""
        self._expansions += 1
        self.features.add(Feature.EXPANSION)
        return PLACEHOLDER

    def _parameter(self) -> None:
        # `${ command; }` runs a command, and `${name@P}` runs any that the variable holds.
        if not _PARAMETER_START.match(self.peek()):
            raise Unreadable
        self._bracketed("}")
        if self.text.endswith("@P}", 0, self.offset):
            raise Unreadable

    def _bracketed(self, closer: str) -> None:
        """Reads past the closing bracket, collecting the scripts of any substitutions inside."""
        self.descend()
        while True:
            self.budget.spend()
            self.take(_BRACKETED)
            first = self.peek()
            if first == closer:
                break
            if first == '"':
                self._double_quoted()
            elif first in ("$", "`"):
                self._expansion(escapable="$`\\")
            elif first == "'":
                if not self.take(_INERT_SINGLE_QUOTES):
                    raise Unreadable
            elif first == "(" and closer == ")":
                self.offset += 1
                self._bracketed(")")
            elif not first or (first == "(" and self.text[self.offset - 1] in "<>\n"):
                raise Unreadable
            else:
                self.offset += 2 if first == "\\" else 1
        self.offset += 1
        self.depth -= 1

    def _ansi_quoted(self) -> str:
        self.features.add(Feature.EXPANSION)
        self.offset += 1
        quoted = self.take(_ANSI_QUOTES)
        if not quoted:
            raise Unreadable
        self.budget.spend(quoted.count("\\"))
        return _ANSI_ESCAPE.sub(self._ansi_character, quoted[1:-1])

    def _ansi_character(self, escape: re.Match[str]) -> str:
        octal, hexadecimal, letter = escape.groups()
        if letter:
            return self._placeholder() if letter in "cx" else _ANSI_LETTERS.get(letter, escape[0])
        code = int(octal, 8) if octal else int(hexadecimal[1:], 16)
        # NUL cuts the text short, and what lies beyond ASCII depends on the locale.
        return chr(code) if 0 < code < 128 else self._placeholder()


def _has_braces(unquoted: str) -> bool:
    inside = unquoted.partition("{")[2].rpartition("}")[0]
    return "," in inside or ".." in inside
