"""Which files configure an agent, git or CI, by name. The client follows those that are links."""

import re
import unicodedata

_AGENTS = r"""
    \.(?:agents?|aider|amazonq|amp|augment|claude|cline|codeium|codex|continue|copilot|crush|cursor|devin
        |factory|gemini|goose|junie|kilocode|kiro|opencode|openhands|qwen|roo|trae|windsurf)
      (?:ignore|rules|modes|hints|indexingignore|rc)?(?:[._-].*)?
  | (?:agents?|claude|crush|gemini|qwen|warp)(?:\.(?:local|override))?\.md
  | copilot-instructions\.md | \.rules
  | (?:.*[._-])?mcp(?:[._-](?:config|servers|settings))?\.(?:jsonc?|toml|ya?ml) | (?:crush|opencode)\.jsonc?
  | claude_desktop_config\.json | \.(?:devcontainer|idea|vscode|zed)(?:\.json)? | .*\.code-workspace
  | \.(?:rg)?ignore | \.ripgreprc | \.(?:bash|z)(?:_?profile|_?login|rc|shrc|shenv) | \.profile
  | \.tool-versions | \.?mise(?:\..*)?\.toml | \.mise | \.direnv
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


def is_config(path: str, is_file: bool = False) -> bool:
    """`path` is relative to the workspace."""
    if worktree := _WORKTREE.match(path):
        path = path[worktree.end() :]
    # Some file systems ignore case, the form of a letter, and a dot or a space at the end of a name.
    names = [each.rstrip(". ") for each in unicodedata.normalize("NFKC", path).casefold().split("/")]
    # With a file named HEAD, git takes any folder for a repository and runs what its `config` names.
    return (
        (is_file and names[-1] == "head") or not path.isprintable() or any(map(_PROTECTED.fullmatch, names))
    )
