"""Splits a shell command into the parts that allow rules judge, and follows its changes of directory."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engine.rules.paths import Directory
from engine.shell.programs import names
from engine.shell.syntax import Command, Feature, Redirection, Script, Word

_UNDERSTOOD = {Feature.ASSIGNMENT, Feature.GLOB, Feature.REDIRECTION, Feature.SUBSHELL, Feature.TILDE}
_MAY_CHANGE_DIRECTORY = names("builtin cd chdir eval popd pushd")
_MAX_DIRECTORIES = 16
_EXIT_STATUS = re.compile(r'"[\w :=.-]*+\$\?[\w :=.-]*+"|[\w:=]*+\$\?')
Directories = tuple[Directory, ...] | None


@dataclass(frozen=True)
class Part:
    command: Command
    # Every directory that it may run in, or None if they are not known.
    directories: Directories
    # The files that it is given with `<`.
    inputs: tuple[str, ...]


def parts_of(script: Script, start: Directory | None) -> tuple[Part, ...]:
    """It is empty if the script has syntax that is not understood, or a redirection that may write."""
    script = _without_exit_statuses(script)
    if not (script.understood and script.features <= _UNDERSTOOD):
        return ()
    parts = []
    for command, directories in zip(script.commands, _directories(script.commands, start), strict=True):
        others = [each for each in command.redirections if not _is_harmless(each)]
        # A subshell's input is opened before any `cd` inside it.
        if others and (Feature.SUBSHELL in script.features or not all(map(_reads_a_file, others))):
            return ()
        parts.append(Part(command, directories, tuple(each.target.text for each in others)))
    return tuple(parts)


def cd_target(command: Command) -> str | None:
    """The folder of a plain `cd FOLDER`."""
    match command.words:
        case (program, target) if program.text == "cd" and target.literal and not command.assignments:
            return None if target.text[:1] in ("", "-", "+") else target.text
    return None


def _without_exit_statuses(script: Script) -> Script:
    """Agents often add `echo "exit: $?"`. That is only ever a number, so it counts as a plain word."""
    if Feature.EXPANSION not in script.features:
        return script
    commands = []
    for command in script.commands:
        is_echo = bool(command.words) and command.words[0].source == "echo"
        words = [Word("0") if is_echo and _EXIT_STATUS.fullmatch(w.source) else w for w in command.words]
        targets = (each.target for each in command.redirections)
        if any(each.computed or "$" in each.source for each in (*words, *command.assignments, *targets)):
            return script
        commands.append(replace(command, words=tuple(words)))
    return Script(tuple(commands), script.understood, script.features - {Feature.EXPANSION})


def _is_harmless(redirection: Redirection) -> bool:
    if redirection.descriptor not in ("", "1", "2"):
        return False
    if redirection.operator == ">&":
        return redirection.target.text in ("1", "2")
    return redirection.operator in ("<", ">", ">>", "&>") and redirection.target.text == "/dev/null"


def _reads_a_file(redirection: Redirection) -> bool:
    return redirection.operator == "<" and not redirection.descriptor and redirection.target.literal


def _directories(commands: Sequence[Command], start: Directory | None) -> Iterator[Directories]:
    """A `cd` may fail or be skipped, so only what is joined to it by `&&` is sure to run in its folder."""
    current: Directories = (start,) if start else None
    visited = current
    after_cd = through_link = False
    for command in commands:
        if command.joined_by != "&&" and (after_cd or command.joined_by != "|"):
            current = visited
        if not (after_cd := _may_change_directory(command)):
            yield current
            continue
        target, reached = cd_target(command), []
        for directory in current or ():
            if target and (there := directory.enter(target)):
                through_link |= there.path != posixpath.normpath(posixpath.join(directory.path, target))
                reached.append(there)
        # After a link, `cd ..` goes back the way it came, and not to the real parent.
        is_lost = not target or (through_link and ".." in target.split("/"))
        if is_lost or not (current and visited) or len(reached) < len(current):
            current = visited = None
            yield None
            continue
        yield current
        visited = _distinct((*visited, *reached))
        current = visited if command.piped or "|" in command.joined_by else _distinct(reached)


def _may_change_directory(command: Command) -> bool:
    words = command.words if command.program in ("command", "time") else command.words[:1]
    return any(word.text in _MAY_CHANGE_DIRECTORY for word in words)


def _distinct(directories: Sequence[Directory]) -> Directories:
    by_path = {each.path: each for each in directories}
    return tuple(by_path.values()) if len(by_path) <= _MAX_DIRECTORIES else None
