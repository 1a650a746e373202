"""The simpler programs that `read_only` knows, each with its harmless options.

An option is listed as taking a value only if it does so in both the GNU and the BSD program. Otherwise the
next word, which may be a path, would go unchecked. No listed option names a file.
"""

import re
from collections.abc import Callable, Sequence

from engine.rules.paths import Directory
from engine.rules.presets.scripts import is_awk_script, is_jq_filter, is_sed_script
from engine.shell.options import Arguments, Options
from engine.shell.syntax import Word
from hitl.shared.secret_files import FileSet

Check = Callable[[Sequence[Word], Directory], bool]
# For a count that is written as an option, as in `head -20`.
DIGITS = " ".join(f"-{digit}" for digit in range(10))

_PRINTF_FORMAT = re.compile(r"(?!-)(?:[^%\\]|\\[nt]|%-?\d*+s|%%)*+")
_TREE_FLAGS = re.compile(r"-[aCdDfFhinpstu]++|--(?:dirsfirst|du|gitignore|noreport|prune)|--charset=[\w-]++")


def read_known(options: Options, arguments: Sequence[Word]) -> Arguments | None:
    """None if an option is not listed, or if its value could be taken for another option, or is a glob."""
    read = options.read(arguments, anywhere=True)
    if any(value and value.glob for _, value in read.options):
        return None
    values = (value.text for name, value in read.options if value and name not in ("-e", "--sort"))
    is_doubtful = any(each.startswith("-") and not each[1:].isdecimal() for each in values)
    # Programs differ on whether such an option takes the next word, so its value must be attached.
    lacks_value = any(
        name[:2] == "--" and options.attaches(name) and not value for name, value in read.options
    )
    return read if read.known and not (is_doubtful or lacks_value) else None


def _operands(options: Options, arguments: Sequence[Word]) -> tuple[list[Word], list[Word]] | None:
    """The operands, and the values of late options, which a BSD program takes for more operands."""
    if (read := read_known(options, arguments)) is None:
        return None
    late = [word for word in options.read(arguments).operands[1:] if not word.text.startswith("-")]
    return list(read.operands), late


def _reads_files(description: str = "", script: Callable[[str], object] | None = None) -> Check:
    """A program whose operands are paths. With `script`, the first is a script, which that must accept."""
    options = Options(description)

    def check(arguments: Sequence[Word], directory: Directory) -> bool:
        if (found := _operands(options, arguments)) is None:
            return False
        operands, late = found
        if script and not (operands and operands[0].literal and script(operands.pop(0).text)):
            return False
        return all(each.text == "-" or directory.may_read(each.text) for each in (*operands, *late))

    return check


def _takes_text(pattern: str) -> Check:
    """A program that opens no file. Each of its arguments must match the pattern."""
    compiled = re.compile(pattern, re.DOTALL)
    return lambda arguments, _: all(compiled.fullmatch(word.text) for word in arguments)


def _takes_nothing(arguments: Sequence[Word], _: Directory) -> bool:
    return not arguments


def _cd(arguments: Sequence[Word], directory: Directory) -> bool:
    """Where a `cd` of any other form leads is unknown, so `parts_of` has already given it no directory."""
    return len(arguments) == 1 and directory.may_read(arguments[0].text)


def _command(arguments: Sequence[Word], directory: Directory) -> bool:
    return bool(arguments) and arguments[0].text == "-v" and PROGRAMS["which"](arguments[1:], directory)


_DIFF_OPTIONS = Options(
    "-a -b -B -i -N -q -r -s -u -w -y -U= -x= --brief --color --exclude? --recursive --unified"
)


def _diff(arguments: Sequence[Word], directory: Directory) -> bool:
    read = read_known(_DIFF_OPTIONS, arguments)
    # Given a folder, it shows the files in it.
    return read is not None and all(directory.may_search(each.text, FileSet.ALL) for each in read.operands)


def _printf(arguments: Sequence[Word], _: Directory) -> bool:
    # `-v` and `%n` set variables, and zsh evaluates what `%d` is given.
    return bool(arguments) and arguments[0].literal and bool(_PRINTF_FORMAT.fullmatch(arguments[0].text))


_SED_OPTIONS = "-E -n -r --quiet"
_sed_with_first_operand = _reads_files(_SED_OPTIONS, is_sed_script)
_SED_WITH_E = Options(f"{_SED_OPTIONS} -e=")


def _sed(arguments: Sequence[Word], directory: Directory) -> bool:
    # BSD sed reads no options after the first operand.
    read = _SED_WITH_E.read(arguments)
    if not (scripts := read.values("-e")):
        return _sed_with_first_operand(arguments, directory)
    return (
        read.known
        and all(each.literal and is_sed_script(each.text) for each in scripts)
        and all(not each.text.startswith("-") and directory.may_read(each.text) for each in read.operands)
    )


def _test(arguments: Sequence[Word], directory: Directory) -> bool:
    match [word.text for word in arguments]:
        case ["-d" | "-e" | "-f" | "-s" | "-x", path] | ["!", "-d" | "-e" | "-f" | "-s" | "-x", path]:
            return directory.may_read(path)
    return False


def _tree(arguments: Sequence[Word], directory: Directory) -> bool:
    """It does not use getopt: in `-Lo 2 FILE`, each letter takes one of the words that follow."""
    words = (word.text for word in arguments)
    for word in words:
        if word in ("-I", "-L", "-P"):
            next(words, None)
        elif not (_TREE_FLAGS.fullmatch(word) if word.startswith("-") else directory.may_read(word)):
            return False
    return True


_UNIQ_OPTIONS = Options("-c -d -i -u --count")


def _uniq(arguments: Sequence[Word], directory: Directory) -> bool:
    read = _UNIQ_OPTIONS.read(arguments)
    # It writes to a second operand.
    return read.known and len(read.operands) < 2 and all(directory.may_read(w.text) for w in read.operands)


def _xxd(arguments: Sequence[Word], directory: Directory) -> bool:
    """It writes to a second operand, and has its own way to read options."""
    return len(arguments) < 2 and all(
        each.literal and not each.text.startswith("-") and directory.may_read(each.text) for each in arguments
    )


_PLAIN_WORD = r"\w[\w.+-]*"
PROGRAMS: dict[str, Check] = {
    "[": lambda words, directory: bool(words) and words[-1].text == "]" and _test(words[:-1], directory),
    "awk": _reads_files("-F=", is_awk_script),
    "basename": _takes_text(".*"),
    "cat": _reads_files("-A -b -e -E -n -s -t -T -v --number"),
    "cd": _cd,
    "cmp": _reads_files("-b -l -s"),
    "column": _reads_files("-t -s="),
    "comm": _reads_files("-1 -2 -3"),
    "command": _command,
    "cut": _reads_files("-s -b= -c= -d= -f="),
    # Any other operand sets the clock.
    "date": _takes_text(r"\+.*|-u|-R|-I[a-z]*"),
    "df": _reads_files("-h -k"),
    "diff": _diff,
    "dirname": _takes_text(".*"),
    "du": _reads_files("-a -c -h -k -m -s -d= --exclude? --max-depth?"),
    "echo": _takes_text(".*"),
    "false": _takes_text(".*"),
    "file": _reads_files("-b -i --brief --mime --mime-type"),
    "head": _reads_files(f"{DIGITS} -q -v -c= -n= --bytes? --lines?"),
    "hexdump": _reads_files("-c -C -n="),
    "hostname": _takes_nothing,
    "id": _takes_text("-[gnu]+"),
    "jq": _reads_files("-c -C -e -M -r -s -S --compact-output --raw-output --sort-keys", is_jq_filter),
    "ls": _reads_files(
        "-1 -a -A -c -C -d -F -g -G -h -i -l -n -o -p -r -R -s -S -t -u --all --almost-all --color "
        "--group-directories-first --human-readable --recursive --reverse --sort? --time-style?"
    ),
    "md5sum": _reads_files(),
    "nl": _reads_files("-b= -n= -s= -v= -w="),
    "nproc": _takes_nothing,
    "od": _reads_files("-a -b -c -x -A= -N= -t="),
    "paste": _reads_files("-s -d="),
    "printf": _printf,
    "pwd": _takes_text("-[LP]"),
    "readlink": _reads_files("-f"),
    "realpath": _reads_files(),
    "rev": _reads_files(),
    "sed": _sed,
    "seq": _takes_text(r"\d{1,6}"),
    "sha256sum": _reads_files(),
    "shasum": _reads_files("-a="),
    "sleep": _takes_text(r"\d+(?:\.\d+)?s?"),
    "sort": _reads_files("-b -d -f -g -h -n -r -s -u -V -k= -t= --numeric-sort --reverse --unique"),
    "stat": _reads_files("-f -c= --format?"),
    "tac": _reads_files(),
    "tail": _reads_files(f"{DIGITS} -q -v -c= -n= --bytes? --lines?"),
    "test": _test,
    "tr": _takes_text(".*"),
    "tree": _tree,
    "true": _takes_text(".*"),
    "type": _takes_text(f"-a|{_PLAIN_WORD}"),
    "uname": _takes_text("-[amrs]+"),
    "uniq": _uniq,
    "wc": _reads_files("-c -l -L -m -w --bytes --chars --lines --words"),
    "which": _takes_text(f"-a|{_PLAIN_WORD}"),
    "whoami": _takes_nothing,
    "xxd": _xxd,
}
