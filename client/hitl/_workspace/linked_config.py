"""Finds the files with ordinary names that configure or run in the agent, git or the hook."""

import os
import re
import sys
from collections.abc import Iterator

import hitl
from hitl._workspace.repositories import git_output, is_in_git_folder, repository_of
from hitl.shared.config_files import is_config

_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_COMMAND = re.compile(r'"(?:command|apiKeyHelper)"\s*+:\s*+"((?:[^"\\]|\\.)*+)"')
_PROJECT_DIR = re.compile(r"""\$\{?CLAUDE_PROJECT_DIR\}?(?:\\")?/""")
_WORD = re.compile(r"""[^\s"'\\;&|()!=]++""")
_GIT_PATHS = re.compile(r"core\.(?:attributesfile|excludesfile|hookspath)|include(?:if\..*)?\.path")
_GIT_PROGRAMS = re.compile(r"core\.(?:fsmonitor|pager)|diff\..*|filter\..*|pager\..*|gpg\..*program")
# This reaches `.git/hooks/pre-commit` and `.claude/skills/NAME`.
_LINK_DEPTH = 3
_NOT_SETTINGS = ("logs", "modules", "objects", "refs", "worktrees")
_GIT_SECONDS = 2.0
_MAX_CHARACTERS = 1_000_000


def is_linked_config(real: str, root: str) -> bool:
    """It is also true if that cannot be found out."""
    if not real.startswith(root + "/"):
        return False
    try:
        return (
            is_in_git_folder(real)
            or any(_leads_to(each, real, root) for each in _settings(real, root))
            or any(os.path.realpath(each).lower() == real.lower() for each in _programs(real, root))
        )
    except (OSError, ValueError):
        return True


def _leads_to(setting: str, real: str, root: str) -> bool:
    target = os.path.realpath(setting).lower()
    # A Python that is installed in a folder above the workspace does not make the workspace part of it.
    return target.startswith(root.lower() + "/") and (real.lower() + "/").startswith(target + "/")


def _settings(real: str, root: str) -> Iterator[str]:
    """Files and folders that are settings, with all that is in them."""
    # The hook runs this code for every call, with any `.pth` file of its environment.
    yield from (sys.prefix, *hitl.__path__)
    folder = real
    while folder != root:
        folder = os.path.dirname(folder)
        yield from _links(folder, root, _LINK_DEPTH)


def _links(folder: str, root: str, depth: int) -> Iterator[str]:
    """The links that have the name of a setting, such as a `CLAUDE.md` that leads to `docs/ai.md`."""
    if not (depth and os.path.isdir(folder)):
        return
    with os.scandir(folder) as entries:
        candidates = [each for each in entries if each.is_symlink() or each.is_dir()]
    for entry in candidates:
        if entry.name not in _NOT_SETTINGS and is_config(entry.path[len(root) + 1 :]):
            if entry.is_symlink():
                yield entry.path
            yield from _links(entry.path, root, depth - 1)


def _programs(real: str, root: str) -> Iterator[str]:
    """The files that run or are read with no call of their own."""
    # An allowed `ls` runs whatever has that name in a folder of `PATH`.
    name = os.path.basename(real)
    yield from (os.path.join(each, name) for each in os.get_exec_path() if os.path.isabs(each))
    for settings in _CLAUDE_SETTINGS:
        if os.path.isfile(path := os.path.join(root, settings)):
            with open(path, errors="replace") as file:
                for command in _COMMAND.findall(file.read(_MAX_CHARACTERS)):
                    yield from _files_in(_PROJECT_DIR.sub("", command), root)
    if repository := repository_of(os.path.dirname(real)):
        yield from _named_by_git(repository, name)


def _named_by_git(repository: str, name: str) -> Iterator[str]:
    entries = git_output(repository, "config", "--list", "--show-origin", "-z", timeout=_GIT_SECONDS)
    for origin, entry in zip(entries[::2], entries[1::2], strict=True):
        source = os.path.join(repository, origin.removeprefix("file:"))
        key, _, value = entry.partition("\n")
        yield source
        if _GIT_PATHS.fullmatch(key):
            start = os.path.dirname(source) if key.startswith("include") else repository
            path = os.path.join(start, os.path.expanduser(value))
            yield os.path.join(path, name) if key == "core.hookspath" else path
        elif _GIT_PROGRAMS.fullmatch(key):
            yield from _files_in(value, repository)


def _files_in(command: str, folder: str) -> Iterator[str]:
    return (os.path.join(folder, os.path.expanduser(word)) for word in _WORD.findall(command))
