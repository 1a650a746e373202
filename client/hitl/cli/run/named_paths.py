"""Finds the texts in a command that could name a file. Most name none, so the caller looks for each."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

MAX_PATH_LENGTH = 4096
_SHELLS = ("sh", "ash", "bash", "dash", "fish", "ksh", "zsh")
_MAX_SHELL_DEPTH = 5
_MAX_BRACE_WORDS = 1000
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_MOUNT = re.compile(r"(?:--[\w-]+=)?(?P<source>[./~][^:]*):/")
_BRACES = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_FRAGMENT = re.compile(r"""(?:\$\{\w+\}|[^\s'"`;:,=@|&<>(){}\[\]\\])+""")
_QUOTED = re.compile(r"""(?<=')[^'\n]+(?=')|(?<=")[^"\n]+(?=")""")
# The files in these change whenever they are read.
_VIRTUAL_FOLDERS = ("/dev/", "/proc/", "/sys/")


def named_paths(command: Sequence[str], depth: int = 0) -> Iterator[str]:
    """The files and folders that are given as arguments, to the command or in the script of `sh -c`."""
    in_shell = script_follows = False
    for number, word in enumerate(command):
        if number or depth:
            yield from _paths_in(word)
        if script_follows and not word.startswith("-") and depth < _MAX_SHELL_DEPTH:
            yield from named_paths(list(_shell_words(word)), depth + 1)
            script_follows = False
        elif in_shell and _SCRIPT_OPTION.fullmatch(word):
            script_follows = True
        in_shell = in_shell or _is_shell(word)


def mentioned_files(command: Sequence[str], input_text: str | None) -> Iterator[str]:
    """The files whose names are anywhere inside an argument, as in code, or in a script on standard input.

    Folders are left out, because a word of prose such as `tests` or `.` would match one too easily.
    """
    for fragment in _fragments(command, input_text):
        for path in _expand(fragment):
            if not path.startswith(_VIRTUAL_FOLDERS) and os.path.isfile(path):  # noqa: PTH113
                yield path


def mentioned_programs(command: Sequence[str], input_text: str | None) -> Iterator[str]:
    """The programs on PATH that the command could start in turn, as `sudo deploy` starts `deploy`."""
    for fragment in _fragments(command, input_text):
        if re.fullmatch(r"\w[\w.+-]{0,99}", fragment) and (program := shutil.which(fragment)):
            yield program


def _fragments(command: Sequence[str], input_text: str | None) -> list[str]:
    texts = list(command[1:])
    if input_text and any(map(_is_shell, command)):
        texts.append(input_text)
    found = (each for text in texts for pattern in (_FRAGMENT, _QUOTED) for each in pattern.findall(text))
    return [each for each in dict.fromkeys(found) if len(each) <= MAX_PATH_LENGTH and "\0" not in each]


def _is_shell(word: str) -> bool:
    return Path(word).name in _SHELLS


def _paths_in(word: str) -> Iterator[str]:
    """As in `a`, `--file=a`, `-fa`, `@a`, `--set key=@a`, `file://a`, `--files=a,b` and `./a:/mount`."""
    yield word
    if len(word) > MAX_PATH_LENGTH:
        return
    endings = [word[found.end() :] for found in re.finditer(r"[=@]|fileb?://", word)]
    # A flag such as -d/ or -F. gives a separator, not a folder.
    if re.match(r"-[A-Za-z].*\w", word):
        endings.append(word[2:])
    if mount := _MOUNT.match(word):
        endings.append(mount["source"])
    yield from endings
    for text in (word, *endings):
        yield from text.split(",")


def _shell_words(script: str) -> Iterator[str]:
    """The script's words, expanded as far as that can be done without running it."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        words = script.split()  # An apostrophe in a comment looks like an open quote.
    for word in words:
        for variant in _expand_braces(word):
            yield from _expand(variant, bare_wildcards=True)


def _expand_braces(word: str) -> list[str]:
    """The word itself, and for `{a,b}.txt` also `a.txt` and `b.txt`."""
    words = [word]
    for each in words:  # The list grows, so that a word with several pairs of braces is expanded in full.
        if len(each) <= MAX_PATH_LENGTH and len(words) < _MAX_BRACE_WORDS and (found := _BRACES.search(each)):
            words += [each[: found.start()] + part + each[found.end() :] for part in found[1].split(",")]
    return words


def _expand(word: str, bare_wildcards: bool = False) -> Iterator[str]:
    """Expands `~`, variables and wildcards. Outside a shell, a bare `*` is more likely SQL or arithmetic."""
    expanded = os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
    yield expanded
    is_pattern = re.search(r"[*?\[]", expanded) and (bare_wildcards or re.search(r"\w", expanded))
    if is_pattern and len(expanded) <= MAX_PATH_LENGTH:
        yield from sorted(glob.glob(expanded))  # noqa: PTH207
