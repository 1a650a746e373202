"""Builds a request's `workspace` field.

The server parses the command. This only guesses which words may be paths, so a wrong guess costs a question.
"""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from hitl._workspace.folders import Folders
from hitl._workspace.repositories import is_in_git_folder, repository_of
from hitl.shared.secret_files import FileSet

MAX_WORDS, MAX_DIRECTORIES, MAX_PATHS, MAX_PATH = 300, 16, 1000, 1024
_MAX_COMMAND = 100_000
_COMMENT_OR_WORD = re.compile(
    r"""\#[^\n]*+|((?:[^ \t\n;&|()<>'"\\]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.)++)""", re.DOTALL
)
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR]|--recursive")
_SELECTS_FILES = re.compile(r"--(?:include|glob|type)|-[a-zA-Z]*[gt]")
_SHELL_TOOLS = ("shell", "Bash", "Monitor")
_READING_TOOLS = ("Read", "Glob", "Grep", "LS")
_EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


def project_root(cwd: str) -> str | None:
    """For a caller that Claude Code may not have started: its project, or else the git repository."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or repository_of(cwd)


def workspace_of(tool: str, args: Mapping[str, Any], cwd: str, root: str | None) -> dict[str, Any] | None:
    """None if there is no workspace, or the tool has nothing to do with one."""
    if tool not in (*_SHELL_TOOLS, *_READING_TOOLS, *_EDITING_TOOLS):
        return None
    if not (root and (root := _real(root)) and (real_cwd := _real(cwd))):
        return None
    # A home folder holds the settings of every program, so it is no project.
    if (os.path.realpath(os.path.expanduser("~")) + "/").startswith(root.rstrip("/") + "/"):
        return None
    description = _Description(root, real_cwd)
    if tool not in _SHELL_TOOLS:
        description.add_file_tool(tool, args)
    elif isinstance(command := args.get("command"), str) and len(command) <= _MAX_COMMAND:
        description.add_command(_words(command))
    return description.fields()


class _Description:
    def __init__(self, root: str, cwd: str) -> None:
        self._root, self._cwd = root, cwd
        self._folders = Folders(root)
        self._paths: dict[str, str] = {}
        self._globs: dict[str, list[str]] = {}
        self._no_secrets: dict[str, list[str]] = {}

    def fields(self) -> dict[str, Any]:
        found = {"paths": self._paths, "globs": self._globs, "no_secrets": self._no_secrets}
        return {"root": self._root, "cwd": self._cwd, **found}

    def add_file_tool(self, tool: str, args: Mapping[str, Any]) -> None:
        path = args.get("file_path") or args.get("notebook_path") or args.get("path") or "."
        if not isinstance(path, str) or not (real := self._resolve(self._cwd, path)):
            return
        if tool == "Glob" and isinstance(pattern := args.get("pattern"), str):
            self._resolve(real, os.path.dirname(re.split(r"[*?\[{(!]", pattern)[0]) or ".")
        elif tool == "Grep":
            self._scan(real, FileSet.NOT_IGNORED)
            if args.get("glob") or args.get("type"):
                self._scan(real, FileSet.SOURCE)
            if args.get("glob"):
                self._scan(real, FileSet.ALL)
        elif tool in _EDITING_TOOLS and _edit_reaches_further(real, self._root):
            # The path does not tell what the change would reach, so it stays unknown to the server.
            self._paths.clear()

    def add_command(self, words: list[str]) -> None:
        directories = [self._cwd]
        for before, word in pairwise(words):
            if before in ("cd", "-C"):
                reached = [real for each in directories if (real := self._resolve(each, word))]
                directories = list(dict.fromkeys(directories + reached))[:MAX_DIRECTORIES]
        for directory in directories:
            for word in dict.fromkeys(words):
                self._add_word(directory, word)
        named = list(dict.fromkeys(self._paths.values()))
        for directory in directories:
            # In a bare repository that came with the project, git runs what that one's `config` names.
            if "git" in words and is_in_git_folder(directory):
                self._paths.pop(os.path.join(directory, "."), None)
            else:
                self._resolve(directory, ".")
        self._scan_for_searches(set(words), named, directories)

    def _add_word(self, directory: str, word: str) -> None:
        is_glob = "*" in word or "?" in word
        if (word.startswith("-") and not is_glob) or not (real := self._resolve(directory, word)):
            return
        if is_glob and self._folders.contains(real):
            with suppress(OSError):
                matches = self._folders.matches(directory, word)
                if all(self._resolve(directory, each) for each in matches):
                    self._globs[os.path.join(directory, word)] = matches

    def _scan_for_searches(self, words: set[str], named: list[str], directories: list[str]) -> None:
        """Walking a folder takes time, so it is done only for a command that may read all that is in one."""
        # A search that names no folder reads the directory, which is the largest and so comes last.
        places = list(dict.fromkeys(named + directories))
        scans: list[tuple[FileSet, list[str]]] = []
        if "git" in words and words & {"diff", "grep", "log", "show"}:
            scans.append((FileSet.TRACKED, directories))
        if "diff" in words or (scans and "--" in words):
            scans.append((FileSet.ALL, named))
        if words & {"egrep", "fgrep", "grep", "rg"} and any(map(_SELECTS_FILES.match, words)):
            scans.append((FileSet.SOURCE, places))
        if "rg" in words:
            scans += [(FileSet.NOT_IGNORED, places), (FileSet.NOT_HIDDEN, places), (FileSet.ALL, places)]
        elif words & {"egrep", "fgrep", "grep"} and any(map(_RECURSIVE.match, words)):
            scans.append((FileSet.ALL, places))
        for files, folders in scans:
            for real in folders:
                self._scan(real, files)

    def _scan(self, real: str, files: FileSet) -> None:
        if not self._folders.contains(real) or files in self._no_secrets.get(real, ()):
            return
        with suppress(OSError):
            if self._folders.has_no_secrets(real, files):
                self._no_secrets.setdefault(real, []).append(files.value)

    def _resolve(self, directory: str, path: str) -> str | None:
        written = os.path.join(directory, path)
        if written not in self._paths and len(self._paths) < MAX_PATHS and (real := _real(written)):
            self._paths[written] = real
        return self._paths.get(written)


def _edit_reaches_further(real: str, root: str) -> bool:
    # Only edits need these, and the hook starts for every call.
    from hitl._workspace.linked_config import is_linked_config
    from hitl._workspace.own_config import configures_hitl

    return _has_other_names(real) or configures_hitl(real, root) or is_linked_config(real, root)


def _has_other_names(real: str) -> bool:
    try:
        return os.path.isfile(real) and os.stat(real).st_nlink > 1
    except OSError:
        return True


def _words(command: str) -> list[str]:
    words = []
    for found in islice(_COMMENT_OR_WORD.finditer(command), MAX_WORDS):
        if found[1] and len(found[1]) <= MAX_PATH:
            with suppress(ValueError):
                words += shlex.split(found[1])
    return [word for word in words if word]


def _real(path: str) -> str | None:
    if not (path.startswith("/") and _can_be_sent(path)):
        return None
    try:
        real = os.path.realpath(path)
        # At a loop of links `realpath` gives up, and leaves the rest of the path as it is.
        return real if _can_be_sent(real) and (real == path or os.path.realpath(real) == real) else None
    except (OSError, RecursionError):
        return None


def _can_be_sent(path: str) -> bool:
    return len(path) <= MAX_PATH and path.isprintable()
