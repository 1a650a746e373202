"""The programs that search whole folders. One that reads the files must not come upon a file of secrets."""

import re
from collections.abc import Sequence
from typing import Any

from engine.rules.paths import Directory
from engine.rules.presets.programs import DIGITS, read_known
from engine.shell.options import Arguments, Options
from engine.shell.programs import names
from engine.shell.syntax import Word
from hitl.shared.secret_files import FileSet, is_source

_COMMON = (
    "-a -b -c -F -H -i -l -n -o -P -q -v -w -x -A= -B= -C= -e= -m= --after-context= --before-context= "
    "--count --files-with-matches --files-without-match --fixed-strings --ignore-case --invert-match "
    "--line-buffered --line-number --max-count= --no-filename --no-messages --only-matching --quiet "
    "--with-filename --word-regexp"
)
_GREP = Options(
    f"{_COMMON} {DIGITS} -E -h -I -L -r -R -s --color --context? --exclude= --exclude-dir= "
    "--extended-regexp --include= --perl-regexp --recursive"
)
_RIPGREP = Options(
    f"{_COMMON} -I -N -s -S -u -U -g= -M= -t= -T= --case-sensitive --color= --column "
    "--context= --count-matches --files --glob= --heading --hidden --json --max-columns= --max-depth= "
    "--multiline --no-heading --no-ignore --no-line-number --pcre2 --smart-case --sort= --stats --type= "
    "--type-not= --vimgrep -p --pretty --trim"
)
_SOURCE_TYPES = names(
    "c cpp css go html java js kotlin markdown md php py python rst ruby rust swift ts typescript"
)
_SUFFIXES = re.compile(r"[\w*/.-]*\.(?:(\w++)|\{([\w,]++)\})")
_MAX_GLOB = 200

_FIND_WORDS = names(
    "! ( ) -a -and -depth -empty -executable -false -ls -not -o -or -print -print0 -prune -readable -true"
)
_FIND_TESTS = names(
    "-amin -atime -cmin -ctime -iname -ipath -iregex -iwholename -maxdepth -mindepth -mmin -mtime -name "
    "-newermt -path -perm -printf -regex -size -type -user -wholename"
)


def matches_only_source(glob: str) -> bool:
    """Whether it is like `*.py` or `src/**/*.{ts,tsx}`."""
    found = _SUFFIXES.fullmatch(glob) if len(glob) <= _MAX_GLOB else None
    return found is not None and all(is_source(f".{each}") for each in (found[1] or found[2]).split(","))


def allows_grep(arguments: Sequence[Word], directory: Directory) -> bool:
    if (read := read_known(_GREP, arguments)) is None or (paths := paths_to_search(read)) is None:
        return False
    if not read.has("-r", "-R", "--recursive"):
        return all(each == "-" or directory.may_read(each) for each in paths)
    # After an `--exclude`, a file that no filter matches is searched. `-R` follows links.
    is_filtered = not read.has("--exclude", "-R") and _only_source(_texts(read, "--include"))
    return _may_search(paths, directory, [FileSet.SOURCE] if is_filtered else [])


def allows_ripgrep(arguments: Sequence[Word], directory: Directory) -> bool:
    if (read := read_known(_RIPGREP, arguments)) is None:
        return False
    if read.has("--files"):
        return all(directory.may_read(word.text) for word in read.operands)
    if (paths := paths_to_search(read)) is None:
        return False
    globs, types = _texts(read, "-g", "--glob"), _texts(read, "-t", "--type")
    skipped = [] if read.has("-u", "--no-ignore") else [FileSet.NOT_IGNORED]
    # A type selects hidden files too.
    if not (types or read.has("-u", "--hidden")):
        skipped.append(FileSet.NOT_HIDDEN)
    return _may_search(paths, directory, _ripgrep_reads(globs, types, skipped))


def allows_grep_tool(path: str, args: dict[str, Any], directory: Directory) -> bool:
    """Claude Code's Grep runs ripgrep with `--hidden`, and splits its `glob` at spaces."""
    glob, type = args.get("glob") or "", args.get("type") or ""
    if not (isinstance(glob, str) and isinstance(type, str)):
        return False
    # It also splits at commas outside braces, so `!a,.env` is two globs.
    globs = [each for word in glob.split() for each in ([word] if "{" in word else word.split(","))]
    return _may_search([path], directory, _ripgrep_reads(globs, type.split(), [FileSet.NOT_IGNORED]))


def allows_find(arguments: Sequence[Word], directory: Directory) -> bool:
    """It shows names and never contents, so only where it starts matters."""
    words, in_expression = (word.text for word in arguments), False
    for word in words:
        in_expression |= word.startswith("-") or word in _FIND_WORDS
        if word in _FIND_TESTS:
            next(words, None)
        elif word == "-newer" or not in_expression:
            if not directory.may_read(next(words, "") if in_expression else word):
                return False
        elif word not in _FIND_WORDS:
            return False
    return True


def _ripgrep_reads(globs: list[str], types: list[str], usual: list[FileSet]) -> list[FileSet]:
    """The sets that hold every file that it reads."""
    if selecting := [each for each in globs if not each.startswith("!")]:
        # A glob selects a file even if that is hidden or ignored.
        return [FileSet.SOURCE] if _only_source(selecting) else []
    return [FileSet.SOURCE] if types and _SOURCE_TYPES.issuperset(types) else usual


def _may_search(paths: list[str], directory: Directory, file_sets: Sequence[FileSet]) -> bool:
    return all(directory.may_search(each, FileSet.ALL, *file_sets) for each in paths or ["."])


def _only_source(globs: list[str]) -> bool:
    return bool(globs) and all(map(matches_only_source, globs))


def paths_to_search(read: Arguments) -> list[str] | None:
    """Without `-e`, the first operand is what to search for. If that is a glob, the paths are unknown."""
    start = 0 if read.has("-e") else 1
    return None if any(w.glob for w in read.operands[:start]) else [w.text for w in read.operands[start:]]


def _texts(read: Arguments, *options: str) -> list[str]:
    return [word.text for word in read.values(*options)]
