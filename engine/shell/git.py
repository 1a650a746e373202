"""Judges a git command. Only verbs and options known to lose nothing are harmless; an alias is not."""

import re
from collections.abc import Callable

from engine.shell.options import Arguments, Options
from engine.shell.programs import names
from engine.shell.syntax import Command, Word, joined

_GLOBAL_OPTIONS = Options(
    "-C= -c= -h -p -P -v --bare --git-dir= --help --literal-pathspecs --no-optional-locks --no-pager "
    "--paginate --version --work-tree="
)
# Other settings can name a program to run, define an alias or force a push.
_HARMLESS_SETTING = re.compile(
    r"(?:advice|color|column|commit|http|init|log|pull|safe|status|user)\..*"
    r"|core\.(?:autocrlf|filemode|longpaths|quotepath)=.*"
    r"|(?:core\.(?:editor|pager)|pager\.\w+)=(?:cat|true|false|)",
    re.IGNORECASE,
)
# These lose nothing, whatever their options.
_HARMLESS_VERBS = names(
    """
    add am annotate apply archive bisect blame bundle cat-file check-attr check-ignore check-ref-format cherry
    cherry-pick clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree
    for-each-ref format-patch fsck grep hash-object help init log ls-files ls-remote ls-tree merge merge-base
    merge-tree name-rev range-diff rebase rev-list rev-parse revert shortlog show show-branch show-ref status
    update-index var verify-commit verify-tag version whatchanged write-tree
    """
)
# These matter only when `git` was guessed among another program's arguments. There, any other unknown verb is
# probably not a git command at all.
_REWRITING_VERBS = names("checkout-index filter-branch filter-repo prune read-tree repack replace update-ref")
_QUIET = "-q -v --quiet --verbose --progress --no-progress -h --help"
_LISTING = "--contains --no-contains --merged --no-merged --points-at= --sort= --format= --color --no-color"
_FETCHING = (
    "-a -n -p -t -j= --all --depth= --deepen= --dry-run --filter= --jobs= --no-tags --prune --tags "
    "--unshallow --recurse-submodules --no-recurse-submodules --shallow-since="
)
_HARMLESS_OPTIONS = {
    verb: Options(f"{_QUIET} {options}")
    for verb, options in {
        "branch": f"{_LISTING} -a -c -l -m -M -r -t -u= --all --copy --list --move --no-track --remotes "
        "--set-upstream-to= --show-current --track --unset-upstream",
        "checkout": "-b= -d -t --detach --no-track --orphan= --recurse-submodules --track",
        "clean": "-d -f -n -x -X -e= --dry-run --exclude= --force",
        "fetch": _FETCHING,
        "gc": "--aggressive --auto",
        "lfs": "-I= -X= --all --exclude= --include= --local",
        "mv": "-k -n --dry-run",
        "notes": "-m= -F= --message= --ref=",
        "pull": f"{_FETCHING} -r -X= --allow-unrelated-histories --autostash --ff --ff-only --no-commit "
        "--no-edit --no-ff --no-rebase --rebase --squash",
        "push": "-n -u -o= --all --atomic --dry-run --follow-tags --no-verify --porcelain --push-option= "
        "--recurse-submodules --set-upstream --signed --tags",
        "remote": "-f -a -n -t= --add --all --auto --push",
        "reset": "-N -p --keep --mixed --patch --soft",
        "restore": "-S -s= --source= --staged",
        "rm": "-f -n -r --cached --dry-run --force --ignore-unmatch",
        "stash": "-a -k -p -S -u -m= --all --include-untracked --index --keep-index --message= --name-only "
        "--oneline --patch --staged --stat",
        "submodule": "-b= -j= --branch= --depth= --init --jobs= --merge --name= --recursive --remote",
        "switch": "-c= -d -t --create= --detach --no-track --orphan= --track",
        "symbolic-ref": "--short",
        "tag": f"{_LISTING} -a -l -n? -s -F= -m= -u= --annotate --list --message= --sign --verify",
        "worktree": "-b= -d -z --detach --lock --no-checkout --porcelain --track",
    }.items()
}
_HARMLESS_SUBCOMMANDS = {
    "lfs": names("env fetch install ls-files pull push status track untrack version"),
    "notes": names("add append list show"),
    "remote": names("add get-url rename set-head set-url show update"),
    "sparse-checkout": names("add disable init list set"),
    "stash": names("apply branch list pop push save show"),
    "submodule": names("add foreach init status summary sync update"),
    "worktree": names("add list lock move repair unlock"),
}
# The operands of these may be anything, since no value of one would do harm.
_ANY_OPERANDS = names("clean lfs mv notes remote rm sparse-checkout stash submodule worktree")
_CURRENT_BRANCH = re.compile(
    r'"?\$\(git (?:branch --show-current|rev-parse --abbrev-ref HEAD|symbolic-ref --short HEAD)\)"?'
)
# Operands that look like paths and not branches: `.`, `src/`, `*.py` or `app.py`, but not `release-1.x`.
_PATH = re.compile(r"^[./:~]|/\.|/$|[*?\[]|\D\.[A-Za-z]\w{0,5}$")
_REBASE_OPTIONS = Options("-x= --exec= -s= -X= -S? -C=")


def scripts_run_by(command: Command) -> list[Word]:
    operands = _GLOBAL_OPTIONS.read(command.arguments).operands
    verb = operands[0].text if operands else ""
    if verb == "rebase":
        read = _REBASE_OPTIONS.read(operands[1:], anywhere=True)
        return read.values("-x", "--ex", "--exe", "--exec")
    inner = Options().read(operands[1:]).operands
    if inner and (verb, inner[0].text) in (("bisect", "run"), ("submodule", "foreach")):
        return [joined(Options().read(inner[1:]).operands)]
    return []


def destroys(command: Command) -> bool:
    outer = _GLOBAL_OPTIONS.read(command.arguments)
    if not outer.operands:
        return False
    if not command.guessed and not outer.known:
        return True
    if not all(_HARMLESS_SETTING.fullmatch(setting.text) for setting in outer.values("-c")):
        return True
    verb, arguments = outer.operands[0].text, outer.operands[1:]
    if verb in _HARMLESS_VERBS:
        return False
    if verb == "reflog":
        return any(word.text in ("delete", "drop", "expire") for word in arguments)
    if verb not in _HARMLESS_OPTIONS and verb not in _HARMLESS_SUBCOMMANDS:
        return not command.guessed or verb in _REWRITING_VERBS or outer.operands[0].computed
    # What follows `submodule foreach` is a command, which is judged by itself.
    anywhere = not scripts_run_by(command)
    read = _HARMLESS_OPTIONS.get(verb, Options()).read(arguments, anywhere=anywhere)
    if not read.known or (verb not in _ANY_OPERANDS and _may_hide_options(read)):
        return True
    if verb in _HARMLESS_SUBCOMMANDS:
        has_subcommand = bool(read.operands) and read.before_dashes != 0
        return has_subcommand and read.operands[0].text not in _HARMLESS_SUBCOMMANDS[verb]
    return verb in _LOSES_WORK and not read.has("-h", "--help") and _LOSES_WORK[verb](read)


def _may_hide_options(read: Arguments) -> bool:
    """A computed operand may turn out to be `--force` or `+main`, unless it starts with something else."""
    return any(
        word.computed
        and (word.text[0] in "${" or "{" in word.source)
        and not _CURRENT_BRANCH.fullmatch(word.source)
        for word in read.operands[: read.before_dashes]
    )


def _overwrites_files(read: Arguments) -> bool:
    if read.before_dashes is not None:
        return len(read.operands) > read.before_dashes
    return len(read.operands) > 1 or any(_PATH.search(word.text) for word in read.operands)


def _forces_a_local_branch(read: Arguments) -> bool:
    forced = [word.text.partition(":")[2] for word in read.operands if word.text.startswith("+")]
    return any(target and not target.startswith("refs/remotes/") for target in forced)


_LOSES_WORK: dict[str, Callable[[Arguments], bool]] = {
    "checkout": _overwrites_files,
    "clean": lambda read: not read.has("-n", "--dry-run"),
    "fetch": _forces_a_local_branch,
    "pull": _forces_a_local_branch,
    "push": lambda read: any(word.text.startswith(("+", ":")) for word in read.operands),
    "restore": lambda read: not read.has("-S", "--staged"),
    "rm": lambda read: not read.has("-n", "--cached", "--dry-run"),
}
