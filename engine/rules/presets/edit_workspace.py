"""The preset `edit_workspace`: changes to the project's files, but not to what configures its tools."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from engine.rules.paths import Directory
from engine.rules.presets.file_tools import path_of
from engine.shell.options import Options
from engine.shell.syntax import Word

_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_MKDIR_OPTIONS = Options("-p -v --parents --verbose")
_AGENTS = r"""
    \.(?:agents?|aider|amazonq|amp|augment|claude|cline|codeium|codex|continue|copilot|crush|cursor|devin
        |factory|gemini|goose|junie|kilocode|kiro|opencode|openhands|qwen|roo|trae|windsurf)
      (?:ignore|rules|modes|hints|indexingignore|rc)?(?:[._-].*)?
  | (?:agents?|claude|crush|gemini|qwen|warp)(?:\.(?:local|override))?\.md
  | copilot-instructions\.md | \.rules
  | (?:.*[._-])?mcp(?:[._-](?:config|servers|settings))?\.(?:jsonc?|toml|ya?ml) | (?:crush|opencode)\.jsonc?
  | claude_desktop_config\.json | \.(?:devcontainer|idea|vscode|zed)(?:\.json)? | .*\.code-workspace
  | \.(?:rg)?ignore | \.ripgreprc | \.(?:bash|z)(?:_?profile|_?login|rc|shrc|shenv) | \.profile
  | \.hitl.* | hitl(?:[._-].*)?\.ya?ml | hitl\.d
"""
_GIT = r"""
    \.git(?:attributes|config|ignore|modules|-?hooks)? | git-?hooks | \.hooks | \.husky(?:rc.*)?
  | husky\.config\..* | \.?lefthook.* | \.pre-commit-.* | \.?prek\.toml | \.overcommit\.yml | \.git_hooks
  | \.?simple-git-hooks\..* | \.lintstagedrc.* | lint-staged\.config\..* | \.lfsconfig | codeowners
"""
_CI = r"""
    \.(?:azure-pipelines|azuredevops|buildkite|ci|circleci|cirrus|drone|forgejo|gitea|github|gitlab|gitlab-ci
        |harness|semaphore|teamcity|tekton|travis|woodpecker)(?:\..*)?
  | .*\.gitlab-ci\.ya?ml | jenkinsfile(?:\..*)? | .*\.jenkinsfile
  | \.?(?:appveyor|azure-pipelines|bitbucket-pipelines|bitrise|buildspec|cloudbuild|codemagic)
      (?:[._-].*)?\.(?:json|ya?ml)
"""
_PROTECTED = re.compile("|".join((_AGENTS, _GIT, _CI)), re.VERBOSE)
# Claude Code keeps checkouts of the project here, and their files are the project's own.
_WORKTREE = re.compile(r"\.claude/worktrees/[^/]+/(?=.)")


def allows_file_tool(tool: str, args: dict[str, Any], directory: Directory) -> bool:
    path = path_of(tool, args) if tool in _TOOLS else None
    return path is not None and _may_change(path, directory, is_file=True)


def allows_program(name: str, arguments: Sequence[Word], directory: Directory) -> bool:
    if name != "mkdir":
        return False
    read = _MKDIR_OPTIONS.read(arguments, anywhere=True)
    # `mkdir -p a/../b` makes `a` too.
    return read.known and all(
        ".." not in each.text.split("/") and _may_change(each.text, directory) for each in read.operands
    )


def _may_change(path: str, directory: Directory, is_file: bool = False) -> bool:
    names = directory.names_of(path)
    if names is None or not directory.may_read(path):
        return False
    return not any(_is_protected(each, is_file) for each in names)


def _is_protected(path: str, is_file: bool) -> bool:
    if worktree := _WORKTREE.match(path):
        path = path[worktree.end() :]
    # Some file systems ignore case, the form of a letter, and a dot or a space at the end of a name.
    names = [each.rstrip(". ") for each in unicodedata.normalize("NFKC", path).casefold().split("/")]
    # With a file named HEAD, git takes any folder for a repository and runs what its `config` names.
    return (
        (is_file and names[-1] == "head") or not path.isprintable() or any(map(_PROTECTED.fullmatch, names))
    )
