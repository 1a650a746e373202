"""The command prefixes that a person may allow or refuse.

A prefix to allow comes from a list of those that name one job. One that runs whatever follows it, such as
`sh`, `sudo`, `python -c`, `npx` or a bare `git`, is not on the list, and neither is an unknown program.
"""

import re
from collections.abc import Sequence

from engine.rules.parts import Part
from engine.rules.paths import Directory
from engine.shell.programs import names
from engine.shell.syntax import Command, Word
from hitl.shared.masking import mask
from hitl.shared.secret_files import is_secret

Prefix = tuple[str, ...]

# These only show, trim or wait, so they are beside the point of a command that also does something else.
HELPERS = names("cat cd echo head ls pwd sleep tail true wc")
_DEVELOPMENT_TOOLS = names(
    "biome black eslint flake8 isort jest mocha mypy phpunit prettier pylint pyright pytest rspec rubocop "
    "shellcheck stylelint tsc ty vitest"
)
_SCRIPTS = "build check e2e fix fmt format lint test type-check typecheck"
_VERBS = {
    program: names(verbs)
    for program, verbs in {
        "bun": "test",
        "cargo": "bench build check clippy doc fmt test",
        "docker": "images logs ps",
        "dotnet": "build format test",
        "gh issue": "list view",
        "gh pr": "checks diff list status view",
        "gh run": "list view watch",
        "git": "add checkout commit diff fetch log merge pull push show status switch",
        "go": "build fmt test vet",
        "npm": "ci test",
        "playwright": "test",
        "pnpm": _SCRIPTS,
        "ruff": "check format",
        "swift": "build test",
        "terraform": "fmt plan validate",
        "uv": "lock sync",
        "yarn": _SCRIPTS,
    }.items()
}
# The next word names one of the project's own scripts or targets.
_SCRIPT_RUNNERS = ("bun run", "just", "make", "npm run", "pnpm run", "yarn run")
# The next words are a command, which must be a development tool.
_LAUNCHERS = (
    *("bundle exec", "bunx", "npx", "pnpm exec", "poetry run", "uv run", "uvx"),
    *("python -m", "python3 -m", ".venv/bin/python -m"),
)
_PROJECT_TOOL = re.compile(r"(?:\./)?(?:\.?venv/bin|node_modules/\.bin|vendor/bin)/")
_NAME = re.compile(r"[A-Za-z][\w:.-]{0,39}", re.ASCII)
_VERB = re.compile(r"[a-z][a-z:-]{0,23}")
_HAVE_VERBS = {program.split()[0] for program in (*_VERBS, *_SCRIPT_RUNNERS)} | names(
    "apt apt-get aws az brew gcloud helm kubectl pip pip3 poetry systemctl"
)

# After these prefixes, an option can name a program to run and an operand another job, so only listed words
# may follow.
_GIT_REMOTE = r"-[qtuv]|--(?:all|dry-run|ff-only|prune|quiet|rebase|set-upstream|tags|verbose)|\w[\w./-]*"
_ONLY_WORDS = {
    start: re.compile(words, re.ASCII)
    for start, words in {
        "git fetch": _GIT_REMOTE,
        "git pull": _GIT_REMOTE,
        "git push": _GIT_REMOTE,
        "just": r"-[qv]",
        "make": r"-[Bkns]|-j\d*",
    }.items()
}
# Elsewhere any option may follow, except those that are known to swap the program or to write a named file.
_CHANGES_THE_JOB = re.compile(
    r"--?(?:config|eval|exec|ldflags|node-options|output|python-executable|script-shell|toolexec|vettool)(?:=|$)"
)
_LEAVES_THE_FOLDER = re.compile(r"(?:^|^-\w|[=:,])(?:[/~]|\.\.(?:/|$))|/\.\.(?:/|$)")


def prefix_to_allow(command: Command) -> Prefix | None:
    words = tuple(word.text for word in command.words)
    if words and words[0] in HELPERS:
        return words[:1]
    for runner in _SCRIPT_RUNNERS:
        if (rest := _after(runner, words)) and _NAME.fullmatch(rest[0]) and mask(rest[0]) == rest[0]:
            return (*runner.split(), rest[0])
    launched: Prefix = ()
    # Twice, for `uv run python -m pytest`.
    for _ in range(2):
        if launcher := next((each for each in _LAUNCHERS if _after(each, words[len(launched) :])), None):
            launched += tuple(launcher.split())
    job = _job(words[len(launched) :])
    if job is None or (launched and job[0] not in _DEVELOPMENT_TOOLS | {"playwright", "ruff"}):
        return None
    return (*launched, *job)


def prefix_to_refuse(command: Command) -> Prefix | None:
    """Refusing too much costs little, so any program will do."""
    if not (command.words and command.words[0].literal and _NAME.fullmatch(program := command.program)):
        return None
    if known := prefix_to_allow(command):
        return known
    verb = command.arguments[0].text if program in _HAVE_VERBS and command.arguments else ""
    prefix = (program, verb) if _VERB.fullmatch(verb) else (program,)
    return prefix if mask(" ".join(prefix)) == " ".join(prefix) else None


def keeps_to_the_job(prefix: Prefix, part: Part) -> bool:
    """Whether the words after the prefix leave it the job that it names, inside the workspace."""
    rest = part.command.words[len(prefix) :]
    only = _ONLY_WORDS.get(prefix[0]) or _ONLY_WORDS.get(" ".join(prefix))
    if only and not all(only.fullmatch(word.text) for word in rest):
        return False
    if any(_CHANGES_THE_JOB.match(word.text) for word in rest):
        return False
    return all(_stays_inside(word, part.directories or ()) for word in rest)


def _stays_inside(word: Word, directories: Sequence[Directory]) -> bool:
    """Any word may be a path. One that the client has not resolved is judged by its text."""
    if directories and all(each.enter(word.text) for each in directories):
        return all(each.may_read(word.text) for each in directories)
    return not (_LEAVES_THE_FOLDER.search(word.text) or is_secret(re.split("[=:]", word.text)[-1]))


def _job(words: Prefix) -> Prefix | None:
    if not words:
        return None
    program = words[0][found.end() :] if (found := _PROJECT_TOOL.match(words[0])) else words[0]
    if program in _DEVELOPMENT_TOOLS:
        return words[:1]
    for length in (2, 3):
        if len(words) >= length and words[length - 1] in _VERBS.get(
            " ".join([program, *words[1 : length - 1]]), ()
        ):
            return words[:length]
    return None


def _after(start: str, words: Prefix) -> Prefix:
    """The words that follow `start`. It is empty if they do not begin with it."""
    first = tuple(start.split())
    return words[len(first) :] if words[: len(first)] == first else ()
