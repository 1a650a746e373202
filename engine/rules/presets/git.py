"""The git commands that `read_only` knows, each with its harmless options."""

import re
from collections.abc import Sequence

from engine.rules.paths import Directory
from engine.rules.presets.programs import DIGITS, read_known
from engine.rules.presets.searches import matches_only_source, paths_to_search
from engine.shell.options import Arguments, Options
from engine.shell.syntax import Word
from hitl.shared.secret_files import FileSet, is_secret

_SUMMARIES = (
    "--compact-summary --name-only --name-status --no-patch --numstat --shortstat --stat --summary -s"
)
_PATCHES = "-p -u -U? --check --patch --unified --word-diff"
_DIFF = (
    f"{_SUMMARIES} {_PATCHES} -b -M? -w -z --color --diff-filter= --exit-code --find-renames "
    "--ignore-all-space --ignore-space-change --no-color --no-ext-diff --no-renames --quiet --relative"
)
_HISTORY = (
    f"{_DIFF} {DIGITS} -i -G= -n= -S= --abbrev-commit --after= --all --author= --before= --branches --date= "
    "--date-order --decorate --first-parent --follow --format --graph --grep= --left-right --max-count= "
    "--merges --no-decorate --no-merges --oneline --pretty --remotes --reverse --since= --skip= --tags "
    "--topo-order --until="
)
_REFS = "--color --contains= --format= --list --merged= --no-color --no-merged= --points-at= --sort="
_VERBS = {
    verb: Options(options)
    for verb, options in {
        "blame": "-e -l -s -w -L= --date= --line-porcelain --porcelain",
        "branch": f"{_REFS} -a -r -v --all --remotes --show-current --verbose",
        "check-ignore": "-q -v --verbose",
        "cherry": "-v",
        "config": "--get --global --local",
        "describe": "--abbrev --all --always --dirty --exact-match --long --tags",
        "diff": f"{_DIFF} --cached --merge-base --staged",
        "for-each-ref": "--count= --sort=",
        "grep": "-c -E -F -h -i -I -l -L -n -o -P -q -v -w -A= -B= -C= -e= --cached --count --ignore-case "
        "--line-number --name-only",
        "log": _HISTORY,
        "ls-files": "-c -d -i -m -o -s -z --cached --deleted --directory --error-unmatch --exclude-standard "
        "--ignored --modified --others --stage",
        "ls-tree": "-d -r -t --name-only",
        "merge-base": "--all --fork-point --is-ancestor",
        "reflog": f"{DIGITS} -n= --all --date= --oneline",
        "remote": "",
        "rev-list": f"{DIGITS} -n= --all --count --left-right --max-count= --no-merges --reverse",
        "rev-parse": "-q --abbrev-ref --git-common-dir --git-dir --is-inside-work-tree --quiet --short "
        "--show-prefix --show-toplevel --symbolic-full-name --verify",
        "shortlog": "-e -n -s --all --no-merges --since=",
        "show": _HISTORY,
        "show-ref": "--heads --tags --verify",
        "stash": "",
        "status": "-b -s -u? -z --branch --ignored --porcelain --short --untracked-files",
        "symbolic-ref": "-q --quiet --short",
        "tag": f"{_REFS} -l -n?",
        "worktree": "--porcelain",
    }.items()
}
# With any other operands, these verbs change something.
_LISTINGS: dict[str, tuple[list[str], ...]] = {
    "config": (["user.name"], ["user.email"], ["core.hooksPath"], ["init.defaultBranch"]),
    "reflog": ([], ["show"]),
    # A remote's address may have a password in it, so only their names are listed.
    "remote": ([],),
    "stash": (["list"],),
    "symbolic-ref": (["HEAD"], ["refs/remotes/origin/HEAD"]),
    "worktree": (["list"],),
}
_EXCLUSION = re.compile(r":(?:[!^]|\(exclude\))[\w*.][\w*./-]*+")
_MAY_BE_A_FILE = re.compile(r":|(?<![\w/-])[0-9a-fA-F]{4,}+(?![\w/-])|-g[0-9a-fA-F]{4}")
_WILDCARD = re.compile(r"[*?\[\\]")


def allows(arguments: Sequence[Word], directory: Directory) -> bool:
    words = iter(arguments)
    for word in words:
        if word.text == "-C":
            folder = next(words, Word(""))
            if folder.glob or not directory.may_read(folder.text):
                return False
            if (entered := directory.enter(folder.text)) is None:
                return False
            directory = entered
        elif word.text not in ("--no-optional-locks", "--no-pager"):
            read = read_known(_VERBS[word.text], list(words)) if word.text in _VERBS else None
            # The client leaves out a folder in which git would take its settings from an ordinary file.
            return read is not None and directory.may_read(".") and _allows_verb(word.text, read, directory)
    return False


def _allows_verb(verb: str, read: Arguments, directory: Directory) -> bool:
    texts = [word.text for word in read.operands]
    if verb in _LISTINGS:
        return texts in _LISTINGS[verb] and read.before_dashes is None
    if verb in ("branch", "tag"):
        return not texts or read.has("-l", "--list")
    operands = paths_to_search(read) if verb == "grep" else texts
    shows_contents = _shows_contents(verb, read)
    if operands is None or not all(_may_name(each, directory, shows_contents) for each in operands):
        return False
    # Outside a repository, `git diff` compares any two folders, with the files that git does not track.
    if verb == "diff" and len(operands) > 1:
        # Newer versions take further operands for filters.
        folders = operands if any(word.glob for word in read.operands) else operands[:2]
        if not all(directory.may_search(each, FileSet.ALL) for each in folders):
            return False
    if not shows_contents or directory.may_search(".", FileSet.TRACKED):
        return True
    # Before the `--`, a revision may name a file of secrets by its hash, and `git show` prints any file.
    if verb == "show" or read.before_dashes is None:
        return False
    start = read.before_dashes - (len(texts) - len(operands))
    revisions, paths = operands[:start], operands[start:]
    return (
        start >= 0
        and bool(paths)
        and not any(map(_MAY_BE_A_FILE.search, revisions))
        # A folder may have a name such as `next.js`.
        and all(matches_only_source(each) and directory.may_search(each, FileSet.ALL) for each in paths)
    )


def _may_name(operand: str, directory: Directory, shows_contents: bool) -> bool:
    """An operand may be a path, a revision, or a file in a revision, as in `HEAD:.env`."""
    if operand.startswith(":"):
        return bool(_EXCLUSION.fullmatch(operand))
    if shows_contents and _WILDCARD.search(operand) and not matches_only_source(operand):
        return False
    in_revision = [each.rstrip("/") for each in operand.split(":")[1:]]
    if any(is_secret(each) or ".." in each.split("/") for each in in_revision):
        return False
    return directory.may_read(operand)


def _shows_contents(verb: str, read: Arguments) -> bool:
    """A search of the changes counts too, since its answers reveal them."""
    if verb not in ("diff", "grep", "log", "show"):
        return False
    if verb == "grep" or read.has("-G", "-S", *_PATCHES.replace("?", "").split()):
        return True
    # `git show` prints a file whatever its options are.
    return verb == "show" or (verb == "diff" and not read.has(*_SUMMARIES.split()))
