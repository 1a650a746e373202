"""Spots commands that destroy things. It helps an honest caller and errs towards asking. It is no sandbox."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from engine.risk.path_scope import is_temporary
from engine.shell import code, git, programs, streams, verbs
from engine.shell.limits import MAX_TOTAL_STEPS, Budget, Unreadable
from engine.shell.options import Options
from engine.shell.parser import parse
from engine.shell.programs import family, names
from engine.shell.syntax import Command, Script, Word
from engine.shell.wrappers import unwrap

_SQL_START = re.compile(
    r"(?:\s++|--[^\n]*+|/\*.*?\*/)*+"
    r"(?:analyze|begin|commit|create|describe|explain|grant|insert|pragma|select|show|start\s++transaction|use"
    r"|vacuum|values|with)(?:[\s;]|$)",
    re.IGNORECASE | re.DOTALL,
)
# No program has one of these names, so a command that starts with one is a statement.
_SQL_VERBS = names("alter call create explain insert merge replace revoke update with")
# In a text that may well be prose, it takes more than a verb to suggest SQL.
_SQL_CHANGE = re.compile(
    r"""(?:^|[;()=\n]|\*/|\banalyze\s)[ \t]*+
        (?:(?:drop|delete|truncate|update|alter)\s*+(?:/\*|--\s)
          |(?:drop|alter)\s++(?:temporary\s++)?
             (?:column|database|extension|function|index|keyspace|materialized|owned|partition|policy|procedure
               |role|schema|sequence|table|trigger|type|user|view)\b
          |delete\s++(?:\w++\s++)?from\b | truncate\s++table\b | (?:merge|replace)\s++into\b
          |update\s++(?:\S{1,200}+\s++){1,3}set\s++[^\s=]{1,200}+\s*+=
          |insert\s++(?:overwrite|or\s++replace)\b | create\s++or\s++replace\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_OPTION = re.compile(r"--?[a-z]")
_LIKELY_DIALECTS = ("postgres", "mysql")
_HARMLESS_DEVICE = re.compile(r"/dev/(?:null|zero|stdout|stderr|tty|(?:fd|pts|shm|tcp|udp)/.*)")
_FILE_REMOVERS = names("del erase rd remove-item rimraf rm rmdir shred unlink")


def is_destructive(command: str) -> bool:
    """The command is a shell script or bare SQL. One that cannot be read counts as destructive."""
    return _text_destroys(command, Budget(command))


def destructive_among(commands: Iterable[str]) -> Iterator[str]:
    """Yields the destructive commands. Once their shared budget is spent, the rest count as destructive."""
    spent = 0
    for command in commands:
        budget = Budget(command)
        if spent > MAX_TOTAL_STEPS or _text_destroys(command, budget):
            yield command
        spent += budget.spent


def _text_destroys(command: str, budget: Budget) -> bool:
    script = parse(command, budget)
    try:
        if budget.exhausted or not _is_sql(command, script):
            return _script_destroys(script, budget)
        # What is a comment or a string in SQL could still be a command to a shell.
        return _sql_destroys(command, _LIKELY_DIALECTS, budget) or _script_destroys(
            _likely_commands(script), budget
        )
    except Unreadable:
        return True


def _is_sql(text: str, script: Script) -> bool:
    first_words = (command.words[0].text.lower() for command in script.commands if command.words)
    return bool(_SQL_START.match(text)) or not _SQL_VERBS.isdisjoint(first_words)


def _sql_destroys(text: str, dialects: tuple[str, ...], budget: Budget) -> bool:
    # Importing sqlglot takes about a tenth of a second, and many servers never see any SQL.
    from engine.shell import sql

    return not sql.is_harmless(text, dialects, budget)


def _script_destroys(script: Script, budget: Budget) -> bool:
    scripts = [script]
    while scripts:
        contents = unwrap(scripts.pop(), budget)
        if (
            not contents.understood
            or any(map(_overwrites, (*contents.wrappers, *contents.commands)))
            or any(map(_command_destroys, contents.commands))
            or any(_sql_destroys(each.text, (each.dialect,), budget) for each in contents.sql)
        ):
            return True
        texts = list(contents.texts)
        for source in contents.code:
            budget.scan(source)
            if code.deletes(source):
                return True
            texts += code.strings_in(source, budget)
        while texts:
            text = texts.pop()
            budget.scan(text)
            if code.deletes(text) or (
                _SQL_CHANGE.search(text) and _sql_destroys(text, _LIKELY_DIALECTS, budget)
            ):
                return True
            if any(bracket in text for bracket in "([{"):
                texts += code.strings_in(text, budget)
            # Editors and notebooks run what follows an exclamation mark.
            scripts.append(_likely_commands(parse(text.lstrip(":!"), budget)))
    return False


def _likely_commands(script: Script) -> Script:
    """For text that may be prose, keeps only the commands that have a known program or an option."""
    commands = []
    for command in script.commands:
        name = family(command.program)
        is_known = name in programs.UNAMBIGUOUS_NAMES or name in programs.WRAPPERS
        if not command.words or (not is_known and not command.words[0].literal):
            continue
        # A sentence starts with a capital letter, as in "Make sure to delete it".
        is_sentence = command.words[0].text == name.capitalize()
        if (is_known and not is_sentence) or any(_OPTION.match(word.text) for word in command.arguments):
            commands.append(replace(command, guessed=True))
    return replace(script, commands=tuple(commands), understood=True)


def _command_destroys(command: Command) -> bool:
    name = family(command.program)
    if not command.words or verbs.asks_for_help(command):
        return False
    if name in _FILE_REMOVERS and not command.guessed:
        targets = Options().read(command.arguments, anywhere=True).operands
        return not targets or not all(map(_is_temporary, targets))
    if name in programs.DESTRUCTIVE_PROGRAMS:
        return True
    if name == "git":
        return git.destroys(command)
    if name == "dd":
        return any(map(_is_permanent_dd_output, command.arguments))
    if name in ("cp", "mv"):
        return _copy_destroys(command)
    if name in ("find", "fd"):
        return any(word.text == "-delete" for word in command.arguments)
    return name not in programs.DATA_ONLY_PROGRAMS and verbs.destroys(command)


def _overwrites(command: Command) -> bool:
    """Whether it writes to a device, or empties a file as `: > file` does."""
    if any(map(_is_device, streams.files_written(command))):
        return True
    replaced = [
        each.target
        for each in command.redirections
        if each.writes and each.operator in (">", ">|", "&>") and each.descriptor in ("", "1")
    ]
    if not any(map(_is_permanent, replaced)):
        return False
    output = streams.output_of(command)
    return command.program in ("", ":", "true") or (output is not None and not output.text.strip())


def _copy_destroys(command: Command) -> bool:
    operands = Options().read(command.arguments, anywhere=True).operands
    if len(operands) < 2:
        return False
    source, target = operands[0], operands[-1]
    if command.program == "mv" and target.text == "/dev/null":
        return True
    return _is_device(target) or (source.text in ("/dev/null", "/dev/zero") and _is_permanent(target))


def _is_permanent_dd_output(argument: Word) -> bool:
    name, equals, path = argument.text.partition("=")
    if argument.computed and not (equals and name.isalpha()):
        return True
    return name == "of" and _is_permanent(replace(argument, text=path))


def _is_permanent(path: Word) -> bool:
    return not _is_temporary(path) and not _HARMLESS_DEVICE.fullmatch(posixpath.normpath(path.text))


def _is_device(path: Word) -> bool:
    normal = "/" + posixpath.normpath(path.text).lstrip("/")
    return path.text.startswith("/") and normal.startswith("/dev/") and not _HARMLESS_DEVICE.fullmatch(normal)


def _is_temporary(path: Word) -> bool:
    # In some shells a glob such as `.*` matches `..`.
    return not path.computed and not (path.glob and "/." in path.text) and is_temporary(path.text)
