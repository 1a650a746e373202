"""Recognises SQL that loses no data, with sqlglot. Anything not recognised counts as destructive."""

import logging
import re
from functools import cache
from typing import Any

from sqlglot import Dialect, Parser, Token, TokenType, exp
from sqlglot.errors import SqlglotError

from engine.shell.limits import MAX_SQL_CHARACTERS, Budget, Unreadable
from engine.shell.programs import names

# sqlglot logs each statement that it cannot parse, and a statement may hold a password.
# A filter is used because `logging.config.dictConfig` would enable a disabled logger again.
logging.getLogger("sqlglot").addFilter(lambda _: False)

_MAX_MOVES_PER_TOKEN = 10
# MySQL runs the text of `/*! ... */`, and servers differ on whether a backslash escapes a quote.
_AMBIGUOUS = re.compile(r"""/\*M?!|\\['"]|\x00""")
# Commands of psql and sqlite3 that only show something or set how it is shown.
_CLIENT_COMMAND = re.compile(
    r"^[ \t]*+(?:\\(?:d[a-zA-Z]{0,3}|l|list|x|c|connect|conninfo|timing|pset|q|a|t|z|sf|sv|echo)\+?"
    r"|\.(?:databases|dump|exit|fullschema|headers?|indexes|indices|mode|quit|schema|tables|timer|width))"
    r"(?:[ \t][\w .*%-]*+)?;?$",
    re.MULTILINE,
)
_VERTICAL_OUTPUT = re.compile(r"\\G$", re.MULTILINE)
_EXPLAIN_OPTIONS = re.compile(
    r"^\s*+(?:\([\w\s,]*+\)|(?:(?:analy[sz]e|verbose|query\s++plan)\s++)*+)\s*+", re.IGNORECASE
)
_PRAGMA = re.compile(
    r"pragma (?:\w+|(?:table_x?info|index_list|index_info|foreign_key_list) \( \w+ \))", re.IGNORECASE
)
# sqlglot cannot parse these in every dialect, so they are recognised by their tokens.
_HARMLESS_FORMS = re.compile(
    r"(?:start transaction|begin(?: transaction)?)(?: read only)?"
    r"|set (?:search_path|role) [\w ,=]++"
    r"|create extension (?:if not exists )?[\w-]++",
    re.IGNORECASE,
)
_STATEMENTS = (
    exp.Alter,
    exp.Analyze,
    exp.Comment,
    exp.Commit,
    exp.Create,
    exp.Describe,
    exp.Grant,
    exp.Insert,
    exp.Query,
    exp.Rollback,
    exp.Set,
    exp.Show,
    exp.Transaction,
    exp.Use,
    exp.Values,
)
_CREATED = names("DATABASE INDEX SCHEMA SEQUENCE TABLE TYPE VIEW")
_ADDITIONS = (exp.AddConstraint, exp.ColumnDef, exp.Schema)
# The functions that sqlglot does not know and that only read. An unknown one can do anything.
_READING_FUNCTION = re.compile(
    r"""age|cardinality|current_\w+|database|date|datetime|format_type|julianday|nextval|now|obj_description
      |sqlite_version|strftime|time|to_(?:jsonb?|regclass|tsquery|tsvector)|total|unix_timestamp|unixepoch|user
      |version|(?:array|jsonb?|regexp|row_to)_\w+|has_\w+_privilege|inet_\w+_(?:addr|port)
      |pg_(?:get_\w+|\w+_size|size_pretty|is_in_recovery|backend_pid|blocking_pids|postmaster_start_time|typeof
           |(?:current|last)_\w+)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_harmless(text: str, dialects: tuple[str, ...], budget: Budget) -> bool:
    """The first of the dialects that can parse the text decides."""
    if len(text) > MAX_SQL_CHARACTERS or _AMBIGUOUS.search(text):
        return False
    text = _VERTICAL_OUTPUT.sub(";", _CLIENT_COMMAND.sub("", text))
    for dialect in dialects:
        try:
            return _is_harmless(text, Dialect.get_or_raise(dialect), budget)
        except SqlglotError:
            continue
        except Exception:
            # A limit was reached, or odd input ended in a RecursionError or a fault of the parser's own.
            return False
    return False


def _is_harmless(text: str, dialect: Dialect, budget: Budget) -> bool:
    budget.scan(text)
    tokens = dialect.tokenize(text)
    budget.spend(len(tokens))
    statements: list[list[Token]] = [[]]
    for token in tokens:
        if token.token_type == TokenType.SEMICOLON:
            statements.append([])
        else:
            statements[-1].append(token)
    return all(_statement_is_harmless(each, text, dialect, budget) for each in statements if each)


def _statement_is_harmless(tokens: list[Token], text: str, dialect: Dialect, budget: Budget) -> bool:
    spelled = " ".join(token.text for token in tokens)
    if _HARMLESS_FORMS.fullmatch(spelled) or _PRAGMA.fullmatch(spelled):
        return True
    parser = _bounded(dialect.parser_class)(dialect=dialect)
    parser.moves_left = _MAX_MOVES_PER_TOKEN * len(tokens)
    [tree] = parser.parse(tokens, text)
    if isinstance(tree, exp.Command):
        verb, rest = tree.name.upper(), tree.text("expression")
        # EXPLAIN ANALYZE runs its statement.
        if verb == "EXPLAIN":
            explained = _EXPLAIN_OPTIONS.sub("", rest)
            return explained[:7].upper() != "EXPLAIN" and _is_harmless(explained, dialect, budget)
        return verb in ("SHOW", "VACUUM")
    return isinstance(tree, _STATEMENTS) and all(map(_node_is_harmless, tree.walk()))


@cache
def _bounded(parser_class: type[Parser]) -> Any:
    """sqlglot backtracks, and takes exponential time on a chain of joins or on `struct(struct(...))`.

    Its own `max_nodes` does not stop the second, so this counts its moves from token to token.
    """

    def advance(parser: Any, times: int = 1) -> None:
        parser.moves_left -= 1
        if parser.moves_left < 0:
            raise Unreadable
        parser_class._advance(parser, times)

    return type(parser_class.__name__, (parser_class,), {"_advance": advance})


def _node_is_harmless(node: exp.Expr) -> bool:
    match node:
        case exp.Insert():
            return (
                not node.args.get("overwrite")
                and not node.args.get("where")
                and (str(node.args.get("alternative")).upper() != "REPLACE")
            )
        case exp.OnConflict():
            return not node.expressions
        case exp.Create():
            return node.kind in _CREATED and not node.args.get("replace")
        case exp.Alter():
            return all(isinstance(action, _ADDITIONS) for action in node.actions)
        case exp.Anonymous() | exp.AnonymousAggFunc():
            return bool(_READING_FUNCTION.fullmatch(node.name))
        case exp.Dot():
            # A function in a named schema is the user's own, whatever it is called.
            return not isinstance(node.expression, exp.Func) or node.this.name == "pg_catalog"
    return not isinstance(node, exp.DML | exp.DDL | exp.Command | exp.Drop | exp.Into | exp.TruncateTable)
