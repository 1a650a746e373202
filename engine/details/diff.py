"""Reads a unified diff, as `git diff`, `git format-patch` or `diff -u` prints it."""

import re
from dataclasses import dataclass, field

from hitl.shared.colours import without_colours

_HUNK = re.compile(r"@@ -\d+(?:,(?P<old>\d{1,9}))? \+\d+(?:,(?P<new>\d{1,9}))? @@")
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{7,64}\b")
# `patch` also applies an indented diff, a context diff and the plain output of `diff`.
_OTHER_HUNK = re.compile(r"[ \tX]++@@ -\d|[ \tX]*+(?:\*{15}|\d++(?:,\d++)?[acd](?:\d++(?:,\d++)?)?)\s*+$")
# What `git diff` and `diff` print for a change of which they show no lines.
_WITHOUT_LINES = re.compile(r"Submodule \S|(?:Files|Symbolic links) .* differ$|File .* while file ")
_MODES = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}
_NO_FILE = "/dev/null"
_BAD_HUNK = "a hunk does not have the lines that its header states"


@dataclass
class File:
    name: str
    added: int = 0
    removed: int = 0
    # What its lines do not show, such as `deleted` or `binary`.
    notes: list[str] = field(default_factory=list)

    def note(self, words: str) -> None:
        if words not in self.notes[-8:]:
            self.notes.append(words)


@dataclass(frozen=True)
class Diff:
    files: tuple[File, ...]
    # Why it could not be read. It quotes nothing from the text.
    problem: str = ""


class _Unreadable(Exception):
    pass


def read_diff(text: str) -> Diff:
    reader = _Reader(without_colours(text).replace("\r\n", "\n").removesuffix("\n").split("\n"))
    try:
        reader.read()
    except _Unreadable as problem:
        return Diff((), str(problem))
    return Diff(tuple(reader.files), "" if reader.files else "it names no file")


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.files: list[File] = []
        # The next line is the last.
        self._lines = lines[::-1]
        # It is None in the text around the files, such as a commit message.
        self._file: File | None = None
        self._in_git_header = False

    def read(self) -> None:
        while self._lines:
            line = self._lines.pop()
            if line.startswith("diff --git "):
                self._start(_name_in_git_header(line.removeprefix("diff --git ")))
                self._in_git_header = True
            elif line.startswith("--- ") and self._next_starts_with("+++ "):
                self._read_names(line[4:], self._lines.pop()[4:])
            elif line.startswith("@@"):
                self._read_hunk(line)
            elif line.startswith(("Binary files ", "GIT binary patch")):
                self._file_of_header(line.removeprefix("Binary files ").removesuffix(" differ")).note(
                    "binary"
                )
            elif line.startswith("Only in "):
                self._start(line.removeprefix("Only in ")).note("on one side only")
            elif _OTHER_HUNK.match(line) or _WITHOUT_LINES.match(line):
                raise _Unreadable("part of it is not a unified diff")
            elif _COMMIT.match(line):
                self._file, self._in_git_header = None, False
            elif self._file and line.startswith(("+", "-")) and line != "-- ":
                raise _Unreadable(_BAD_HUNK)
            elif self._file and self._in_git_header:
                _read_git_header(line, self._file)

    def _next_starts_with(self, *starts: str) -> bool:
        return bool(self._lines) and self._lines[-1].startswith(starts)

    def _start(self, name: str) -> File:
        self._file, self._in_git_header = File(name), False
        self.files.append(self._file)
        return self._file

    def _file_of_header(self, name: str) -> File:
        """The file that a `diff --git` line has just begun, or else a new one."""
        file = self._file if self._file and self._in_git_header else self._start(name)
        self._in_git_header = False
        return file

    def _read_names(self, old: str, new: str) -> None:
        old, new = (name.partition("\t")[0] for name in (old, new))
        name = old if new == _NO_FILE else new
        if self._in_git_header or all(map(_has_git_prefix, (old, new), ("a/", "b/"))):
            name = _without_prefix(name)
        file = self._file_of_header(name)
        # These are the names that `patch` goes by, whatever the line before them said.
        file.name = name
        if _NO_FILE in (old, new):
            file.note("deleted" if new == _NO_FILE else "new")

    def _read_hunk(self, header: str) -> None:
        file, self._in_git_header = self._file, False
        if header.startswith("@@@"):
            raise _Unreadable("it is the combined diff of a merge")
        if file is None:
            raise _Unreadable("a hunk belongs to no file")
        if stated := _HUNK.match(header):
            self._read_counted_lines(file, int(stated["old"] or 1), int(stated["new"] or 1))
            return
        # A hunk with no line numbers, such as the Claude Code hook's, ends where its marks do.
        while self._next_starts_with(" ", "+", "-"):
            line = self._lines.pop()
            if line.startswith("--- ") and self._next_starts_with("+++ "):
                raise _Unreadable("a hunk has no line numbers, so its end is unclear")
            file.added += line[0] == "+"
            file.removed += line[0] == "-"

    def _read_counted_lines(self, file: File, old: int, new: int) -> None:
        """Counting is what tells a removed `-- comment` from the header of the next file."""
        while (old or new) and self._lines:
            # Editors and mail strip the space from an empty line of context.
            mark = self._lines.pop()[:1] or " "
            old -= mark in " -"
            new -= mark in " +"
            file.added += mark == "+"
            file.removed += mark == "-"
            if mark not in " +-\\" or old < 0 or new < 0:
                raise _Unreadable(_BAD_HUNK)
        if old or new:
            raise _Unreadable(_BAD_HUNK)


def _read_git_header(line: str, file: File) -> None:
    match line.split(" ", 2):
        case ["new" | "deleted" as change, "file", mode]:
            file.note(change)
            if change == "new" and (kind := _MODES.get(mode.removeprefix("mode "))):
                file.note(kind)
        case ["new", "mode", mode]:
            file.note(f"now {_MODES.get(mode, f'mode {mode}')}")
        case ["rename", "from", name]:
            file.note(f"renamed from {name}")
        case ["copy", "from", name]:
            file.note(f"copied from {name}")
        case ["rename" | "copy", "to", name]:
            file.name = name
        case ["index", _, "120000" | "160000" as mode]:
            file.note(_MODES[mode])


def _name_in_git_header(names: str) -> str:
    """The name is there twice, and may hold spaces. If the two differ, a later line gives the new one."""
    middle = len(names) // 2
    old, new = _without_prefix(names[:middle]), _without_prefix(names[middle + 1 :])
    return new if old == new else names


def _has_git_prefix(name: str, prefix: str) -> bool:
    return name == _NO_FILE or name.removeprefix('"').startswith(prefix)


def _without_prefix(name: str) -> str:
    return re.sub(r'^("?)[ab]/', r"\1", name)
