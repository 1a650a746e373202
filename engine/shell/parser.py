"""Finds the simple commands of a script, with tree-sitter-bash for the grammar."""

from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from engine.shell.lexer import Lexer, Token, WordGroup
from engine.shell.limits import MAX_DEPTH, MAX_OPERATORS, MAX_PIPELINE, Budget, Unreadable
from engine.shell.syntax import Command, Feature, Redirection, Script

_CLOSERS = (")", "}", "done", "esac", "fi")
_PIPES = ("|", "|&")
# The nodes that end with a closer, and so may be followed by redirections.
_NODES_WITH_A_CLOSER = frozenset(
    {"c_style_for_statement", "case_statement", "compound_statement", "for_statement", "if_statement"}
    | {"subshell", "while_statement"}
)
# The nodes in which a group of words is a name, a list of values or a pattern, and not a command.
_NODES_WITH_PLAIN_WORDS = frozenset({"case_item", "case_statement", "for_statement", "function_definition"})


def parse(text: str, budget: Budget | None = None) -> Script:
    """Never raises. If the text is not understood, every group of words that was read counts as a command."""
    budget = budget or Budget(text)
    features: set[Feature] = set()
    scripts: list[list[Token]] = []
    try:
        Lexer(text, budget, features, scripts).read_script()
        commands = [command for tokens in scripts for command in _Outline(tokens, budget).commands()]
    except Unreadable:
        groups = [token for tokens in scripts for token in tokens if isinstance(token, WordGroup)]
        return Script(tuple(map(_command, groups)), False, frozenset(features))
    return Script(tuple(commands), True, frozenset(features))


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _command(
    group: WordGroup,
    inherited: tuple[Redirection, ...] = (),
    piped: bool = False,
    upstream: Command | None = None,
    joined_by: str = "",
) -> Command:
    redirections = (*inherited, *group.redirections)
    words, assignments = tuple(group.words), tuple(group.assignments)
    return Command(words, assignments, redirections, piped, upstream, joined_by=joined_by)


class _Outline:
    """A script with each group of words replaced by `w`, such as `if w ; then w | w ; fi`.

    tree-sitter parses this outline, and each `w` that it finds to be a command is mapped back to its words.
    """

    def __init__(self, tokens: list[Token], budget: Budget) -> None:
        self._tokens = tokens
        self._budget = budget
        self._text = ""
        # These are keyed by a position in the text.
        self._groups: dict[int, WordGroup] = {}
        self._redirections: dict[int, list[Redirection]] = {}
        self._found: dict[int, Command] = {}

    def commands(self) -> Iterator[Command]:
        self._write()
        # A parser has state, so threads cannot share one.
        root = Parser(_bash()).parse(self._text.encode()).root_node
        if root.has_error:
            raise Unreadable
        yield from self._walk(root)
        if self._groups:
            raise Unreadable

    def _write(self) -> None:
        if sum(isinstance(token, str) for token in self._tokens) > MAX_OPERATORS:
            raise Unreadable
        stages = 1
        for position, token in enumerate(self._tokens):
            before = self._tokens[position - 1] if position else ""
            if isinstance(token, str):
                stages = stages + 1 if token in _PIPES else 1
                if stages > MAX_PIPELINE:
                    raise Unreadable
                self._text += f" {token}"
            elif before in _CLOSERS and not token.words and not token.assignments:
                self._redirections[len(self._text)] = token.redirections
            else:
                self._text += " w"
                self._groups[len(self._text) - 1] = token
        self._text += "\n"

    def _walk(self, root: Node) -> Iterator[Command]:
        # A long `a && b && ...` nests deeper than Python's recursion may.
        stack: list[tuple[Node, tuple[Redirection, ...], bool, int]] = [(root, (), False, 0)]
        while stack:
            node, inherited, piped, depth = stack.pop()
            if node.type == "command":
                yield self._simple(node, inherited, piped)
                continue
            if node.type in _NODES_WITH_A_CLOSER:
                inherited += tuple(self._redirections.pop(node.end_byte, ()))
                depth += 1
            self._budget.spend(len(inherited))
            if depth > MAX_DEPTH:
                raise Unreadable
            for child in reversed(node.named_children):
                if node.type in _NODES_WITH_PLAIN_WORDS and not child.child_count:
                    self._drop_words(child)
                else:
                    follows_pipe = self._text.endswith((" | ", " |& "), 0, child.start_byte)
                    stack.append((child, inherited, piped or follows_pipe, depth))
        if self._redirections:
            raise Unreadable

    def _simple(self, node: Node, inherited: tuple[Redirection, ...], piped: bool) -> Command:
        start = node.start_byte
        group = self._groups.pop(start, None)
        # The grammar takes a stray keyword for a program, and `a (b)` for a command. Bash takes neither.
        if group is None or node.end_byte != start + 1:
            raise Unreadable
        self._budget.spend(len(inherited))
        upstream = None
        for pipe in _PIPES:
            if self._text.endswith(f"w {pipe} ", 0, start):
                upstream = self._found.get(start - len(f"w {pipe} "))
        joined_by = self._text[self._text.rfind(" w ", 0, start) + 1 : start].removeprefix("w ").strip(" ")
        self._found[start] = _command(group, inherited, piped, upstream, joined_by)
        return self._found[start]

    def _drop_words(self, node: Node) -> None:
        group = self._groups.pop(node.start_byte, None)
        if group is None or group.redirections:
            raise Unreadable
