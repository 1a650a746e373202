"""What a command reads and writes, as far as the script itself says."""

import re
from dataclasses import replace

from engine.shell.options import Options
from engine.shell.syntax import Command, Redirection, Word, joined

_ECHO_OPTION = re.compile(r"-[neE]++")
# Whether echo resolves these depends on the shell.
_ESCAPE = re.compile(r"\\[0-7abcefruUvx\\]")


def is_stream(word: Word) -> bool:
    return word.text == "-" or word.text.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))


def has_input(command: Command) -> bool:
    return command.piped or bool(_inputs(command))


def inherit_input(command: Command, outer: Command) -> Command:
    """A command in a script such as that of `sh -c` reads what the shell was given."""
    if has_input(command):
        return command
    redirections = (*_inputs(outer), *command.redirections)
    return replace(command, redirections=redirections, piped=outer.piped, upstream=outer.upstream)


def input_of(command: Command) -> Word | None:
    """The text on standard input, or None if the script does not hold it."""
    while not (inputs := _inputs(command)):
        if command.upstream is None:
            return None
        command = command.upstream
        if not _copies_input(command):
            return _printed(command)
    if command.piped:
        # The redirection may be that of a group around the pipeline, and then the pipe wins.
        return None
    if inputs[-1].operator.startswith("<<"):
        return inputs[-1].target
    return Word("") if inputs[-1].target.text == "/dev/null" else None


def output_of(command: Command) -> Word | None:
    """The text on standard output, or None if the script does not hold it."""
    return input_of(command) if _copies_input(command) else _printed(command)


def files_written(command: Command) -> list[Word]:
    files = [redirection.target for redirection in command.redirections if redirection.writes]
    if command.program == "tee":
        files += Options().read(command.arguments, anywhere=True).operands
    return files


def _inputs(command: Command) -> list[Redirection]:
    return [each for each in command.redirections if each.descriptor in ("", "0") and each.operator[0] == "<"]


def _copies_input(command: Command) -> bool:
    return command.program == "tee" or (command.program == "cat" and all(map(is_stream, command.arguments)))


def _printed(command: Command) -> Word | None:
    arguments = command.arguments
    if command.program == "cat" and [word.text for word in arguments] == ["/dev/null"]:
        return Word("")
    if command.program == "echo":
        while arguments and _ECHO_OPTION.fullmatch(arguments[0].text):
            arguments = arguments[1:]
        return _with_escapes(joined(arguments))
    if command.program != "printf" or not arguments:
        return None
    pattern = arguments[0].text
    if pattern in ("%s", "%s\\n"):
        separator = "" if pattern == "%s" else "\n"
        return replace(joined(arguments), text=separator.join(word.text for word in arguments[1:]))
    printed = _with_escapes(joined(arguments))
    return replace(printed, computed=printed.computed or "%" in pattern or len(arguments) > 1)


def _with_escapes(word: Word) -> Word:
    text = word.text.replace("\\n", "\n").replace("\\t", "\t")
    return Word(text, computed=word.computed or bool(_ESCAPE.search(word.text)))
