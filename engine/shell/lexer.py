"""Splits a script into operators, keywords and the runs of words between them.

tree-sitter-bash's own scanner disagrees with bash, without reporting an error, about backslashes, line
continuations, backticks, the end of a heredoc and words after a redirection. Each of those can hide a
command, so words are split here and tree-sitter is given only the structure.
"""

import re
from dataclasses import dataclass, field, replace

from engine.shell.limits import Budget, Unreadable
from engine.shell.syntax import PLACEHOLDER, Feature, Redirection, Word
from engine.shell.words import WordReader

_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+")
_COMMENT = re.compile(r"#[^\n]*+")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;&|;;|;&|[;&|()\n]")
_REDIRECTION = re.compile(r"<<<|<<-|<<|<&|<>|>>|>&|>\||&>>|&>|[<>](?!\()")
_DESCRIPTOR = re.compile(r"[0-9]++|\{\w++\}")
_DUPLICATION_TARGET = re.compile(r"[\w./-]++")
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?:\[[\w$@-]*+\])?\+?=")
_LINE = re.compile(r"[^\n]*+\n?")
_CONTINUED_LINE = re.compile(r"(?:[^\n\\]++|\\.?)*+\n?", re.DOTALL)
_COMPOUND_AHEAD = re.compile(r"[ \t]*+(?:\(|(?:\{|for|while|until|if|case)\s)")
_KEYWORDS = frozenset(
    {"!", "{", "}", "case", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "select"}
    | {"then", "until", "while"}
)
_KEYWORDS_WITH_A_NAME = ("case", "for", "function", "select")


@dataclass(slots=True)
class WordGroup:
    """Words and redirections with no operator between them: a simple command, or a list or pattern."""

    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)


Token = str | WordGroup


@dataclass(frozen=True, slots=True)
class _Heredoc:
    group: WordGroup
    position: int


@dataclass(slots=True)
class _Level:
    """The state of the script, or of one substitution in it."""

    nested: bool
    tokens: list[Token] = field(default_factory=list)
    heredocs: list[_Heredoc] = field(default_factory=list)
    had_heredoc: bool = False
    parentheses: int = 0
    in_pattern: bool = False

    def before(self, distance: int) -> Token:
        return self.tokens[-distance] if len(self.tokens) >= distance else ""

    def group(self) -> WordGroup:
        last = self.before(1)
        if isinstance(last, str):
            last = WordGroup()
            self.tokens.append(last)
        return last


class Lexer(WordReader):
    """Adds a list of tokens to `scripts` for the text and for each substitution, even if it then fails."""

    def __init__(
        self, text: str, budget: Budget, features: set[Feature], scripts: list[list[Token]], depth: int = 0
    ) -> None:
        super().__init__(text, budget, features, depth)
        self._scripts = scripts
        budget.scan(text)
        if "\0" in text:
            raise Unreadable

    def read_script(self) -> None:
        self._read(_Level(nested=False))

    def read_substitution(self) -> None:
        self._read(_Level(nested=True))

    def read_backticks(self, script: str) -> None:
        self._lexer_for(script).read_script()

    def _lexer_for(self, text: str) -> "Lexer":
        return Lexer(text, self.budget, self.features, self._scripts, self.depth)

    def _read(self, level: _Level) -> None:
        self.descend()
        self._scripts.append(level.tokens)
        while True:
            self.take(_BLANKS)
            first = self.peek()
            if not first or (first == ")" and not level.parentheses and not level.in_pattern):
                break
            if first == "#":
                self.take(_COMMENT)
            elif self.at_word():
                self._word(level)
            elif operator := self.take(_REDIRECTION):
                self._redirection(level, operator)
            else:
                self._operator(level)
        if level.heredocs or level.nested != bool(first):
            raise Unreadable
        self.offset += len(first)
        self.depth -= 1

    def _operator(self, level: _Level) -> None:
        self.budget.spend()
        if self.peek(2) == "((" and not level.in_pattern:
            self._arithmetic_command(level)
            return
        operator = self.take(_OPERATOR)
        if operator == "\n":
            self._heredoc_bodies(level)
            if level.before(1) in ("\n", "", "|", "|&", "&&", "||"):
                return
        elif self.peek(3) in ("\\\n&", "\\\n|", "\\\n;", "\\\n(", "\\\n>"):
            # The continuation joins two halves of one operator.
            raise Unreadable
        elif operator == ";" and level.nested and level.had_heredoc:
            # Bash 5.2 can drop this semicolon, which joins two commands into one.
            raise Unreadable
        elif operator in (";;", ";&", ";;&"):
            level.in_pattern = True
        elif level.in_pattern:
            level.in_pattern = operator != ")"
        elif operator in "()":
            level.parentheses += 1 if operator == "(" else -1
            defines_function = operator == "(" and isinstance(level.before(1), WordGroup)
            self.features.add(Feature.COMPOUND if defines_function else Feature.SUBSHELL)
        elif operator == "&":
            self.features.add(Feature.BACKGROUND)
        level.tokens.append(operator)

    def _arithmetic_command(self, level: _Level) -> None:
        if isinstance(level.before(1), WordGroup):
            raise Unreadable
        self.features.add(Feature.COMPOUND)
        self.offset += 2
        self.read_arithmetic()
        if level.before(1) == "for":
            level.tokens.append("((;;))")
        else:
            level.group().words += [Word("(("), Word(PLACEHOLDER, computed=True)]

    def _word(self, level: _Level) -> None:
        word = self.read_word()
        written = word.source.replace("\\\n", "")
        starts = isinstance(level.before(1), str) and level.before(1) not in (*_KEYWORDS_WITH_A_NAME, "in")
        if self.peek() in ("<", ">") and _DESCRIPTOR.fullmatch(written):
            self._redirection(level, self.take(_REDIRECTION), written)
        elif level.in_pattern:
            if written == "esac" and level.before(1) not in ("(", "|"):
                level.in_pattern = False
                level.tokens.append(written)
            else:
                level.group().words.append(word)
        elif level.before(2) in _KEYWORDS_WITH_A_NAME and written in ("in", "do", "{") and not starts:
            level.in_pattern = level.before(2) == "case"
            if written == "do":
                # Bash accepts `for name do`, but the grammar needs a separator.
                level.tokens.append(";")
            level.tokens.append(written)
        elif starts and written in _KEYWORDS:
            self.features.add(Feature.COMPOUND)
            level.tokens.append(written)
        elif starts and written == "time" and _COMPOUND_AHEAD.match(self.text, self.offset):
            self.features.add(Feature.COMPOUND)
        elif starts and written == "[[":
            level.group().words.append(word)
            self._condition(level.group())
        elif _ASSIGNMENT.match(written):
            self._assignment(level.group(), word)
        else:
            level.group().words.append(word)

    def _assignment(self, group: WordGroup, word: Word) -> None:
        if word.source.endswith("=") and self.peek() == "(":
            self._array()
            word = replace(word, text=word.text + self._placeholder(), computed=True)
        if group.words:
            group.words.append(word)
        else:
            self.features.add(Feature.ASSIGNMENT)
            group.assignments.append(word)

    def _array(self) -> None:
        self.offset += 1
        while True:
            self.budget.spend()
            self.take(_BLANKS)
            self.take(_COMMENT)
            if self.at_word():
                self.read_word()
                continue
            ending = self.take(_OPERATOR)
            if ending == ")" and not self.at_word():
                return
            if ending != "\n":
                raise Unreadable

    def _condition(self, group: WordGroup) -> None:
        """Between `[[` and `]]`, operators are words of the test."""
        self.features.add(Feature.COMPOUND)
        while group.words[-1].source != "]]":
            self.budget.spend()
            self.take(_BLANKS)
            first = self.peek()
            if first in ("", "#", ";"):
                raise Unreadable
            if self.at_word():
                group.words.append(self.read_word())
            else:
                group.words.append(Word(first))
                self.offset += 1

    def _redirection(self, level: _Level, operator: str, descriptor: str = "") -> None:
        self.features.add(Feature.REDIRECTION)
        self.take(_BLANKS)
        if not self.at_word() or self.peek() == "#":
            raise Unreadable
        # After `>&`, bash takes a dash as a word by itself, even with more attached.
        if operator.endswith("&") and self.peek() == "-":
            self.offset += 1
            target = Word("-", source="-")
        else:
            target = self.read_word()
        # Bash expands the word after `>&` twice, so quotes do not protect a substitution in it.
        if operator == ">&" and not _DUPLICATION_TARGET.fullmatch(target.source):
            raise Unreadable
        group = level.group()
        if operator in ("<<", "<<-"):
            level.had_heredoc = True
            level.heredocs.append(_Heredoc(group, len(group.redirections)))
        group.redirections.append(Redirection(operator, target, descriptor))

    def _heredoc_bodies(self, level: _Level) -> None:
        for heredoc in level.heredocs:
            redirection = heredoc.group.redirections[heredoc.position]
            delimiter = redirection.target
            if "$" in delimiter.source or "`" in delimiter.source or delimiter.computed:
                raise Unreadable
            quoted = delimiter.text != delimiter.source.replace("\\\n", "")
            text = self._lines_until(delimiter.text, quoted, redirection.operator == "<<-", level.nested)
            body = Word(text, source=text) if quoted else self._lexer_for(text).read_heredoc_body()
            heredoc.group.redirections[heredoc.position] = replace(redirection, target=body)
        level.heredocs.clear()

    def _lines_until(self, delimiter: str, quoted: bool, strip_tabs: bool, nested: bool) -> str:
        lines: list[str] = []
        while line := self.take(_LINE if quoted else _CONTINUED_LINE):
            self.budget.spend()
            if strip_tabs:
                line = line.lstrip("\t")
            joined = line if quoted else line.replace("\\\n", "")
            if joined.removesuffix("\n") == delimiter:
                return "".join(lines)
            # In a substitution, bash also ends a heredoc at a line such as `EOF)`.
            if nested and joined.startswith(delimiter) and ")" in joined:
                if not line.startswith(f"{delimiter})"):
                    break
                self.offset -= len(line) - len(delimiter)
                return "".join(lines)
            lines.append(line)
        raise Unreadable
