"""Finds what the commands of a script run in turn: other commands, scripts, SQL and program code."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.shell import git, programs, streams, verbs
from engine.shell.limits import MAX_DEPTH, Budget, Unreadable
from engine.shell.options import Arguments, Options
from engine.shell.parser import parse
from engine.shell.programs import SqlClient, Wrapper, family
from engine.shell.syntax import PLACEHOLDER, Command, Script, Word, joined, program_name

_COMPUTED = Word(PLACEHOLDER, computed=True)
_SHELL_OPTIONS = Options("-o= -O= --rcfile= --init-file=")
_AWK_OPTIONS = Options("-F= -v= -f=")
_ASSIGNMENT = re.compile(r"\w++=")
_NAME = re.compile(r"^[\w.-]++=")
_SEVERAL_WORDS = re.compile(r"[\s(]")
_SCRIPT_OPTION = re.compile(r"-[a-z]{0,3}c|--(?:cmd|command|exec|run|script)")


@dataclass(frozen=True, slots=True)
class Sql:
    text: str
    dialect: str


@dataclass(frozen=True, slots=True)
class Contents:
    # Commands whose only job is to run something that is listed here, such as `sudo ...` or `psql -c ...`.
    wrappers: tuple[Command, ...]
    # All other commands, at any depth.
    commands: tuple[Command, ...]
    sql: tuple[Sql, ...]
    # What an interpreter is given, as with `python -c`.
    code: tuple[str, ...]
    # What unknown programs are given. It may be prose, or a script, SQL or code that they run.
    texts: tuple[str, ...]
    # If false, something runs that could not be read, as in `curl ... | sh` or `$PROGRAM`.
    understood: bool


def unwrap(script: Script, budget: Budget) -> Contents:
    """Never raises."""
    search = _Search(budget)
    try:
        for command in script.commands:
            search.visit(command)
    except Unreadable:
        search.understood = False
    return Contents(
        tuple(search.wrappers),
        tuple(search.commands),
        tuple(search.sql),
        tuple(search.code),
        tuple(search.texts),
        script.understood and search.understood and not budget.exhausted,
    )


class _Search:
    def __init__(self, budget: Budget) -> None:
        self.wrappers: list[Command] = []
        self.commands: list[Command] = []
        self.sql: list[Sql] = []
        self.code: list[str] = []
        self.texts: list[str] = []
        self.understood = True
        self._budget = budget
        self._depth = 0
        # Set while guessing at an unknown program's arguments, so that they are not searched twice.
        self._guessing = False
        # What earlier commands wrote to each file, since a later one may run it.
        self._written: dict[str, list[Word]] = {}

    def visit(self, command: Command) -> None:
        self._budget.spend(1 + len(command.words) + len(command.redirections))
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unreadable
        if command.words:
            self._track_written_files(command)
            if command.words[0].computed or command.words[0].glob:
                self.understood = False
            for word in (*command.assignments, command.words[0]):
                self._collect_text(word)
        if self._look_inside(command):
            self.wrappers.append(command)
        else:
            self.commands.append(command)
        self._depth -= 1

    def _look_inside(self, command: Command) -> bool:
        """Searches what a command runs. Returns whether it is a pure wrapper, with no effect of its own."""
        name = family(command.program)
        if name in programs.PROGRAM_OPTIONS:
            option = programs.PROGRAM_OPTIONS[name]
            for script in Options(f"{option}=").read(command.arguments, anywhere=True).values(option):
                self._visit_script(script)
        if not command.words or name in programs.DATA_ONLY_PROGRAMS or verbs.asks_for_help(command):
            return False
        if wrapped := _wrapper_of(command):
            return self._visit_wrapper(command, *wrapped)
        if name in programs.SHELLS or name in ("source", "."):
            return self._visit_shell(command)
        if name in ("at", "batch") and streams.has_input(command):
            self._visit_script(streams.input_of(command))
            return True
        if name in programs.WINDOWS_SHELLS:
            return self._visit_windows_shell(command)
        if name in programs.SQL_CLIENTS:
            return self._visit_sql_client(command, programs.SQL_CLIENTS[name])
        if name in programs.INTERPRETERS:
            return self._visit_interpreter(command, *programs.INTERPRETERS[name])
        if name in programs.AWKS:
            self.code += [word.text for word in _AWK_OPTIONS.read(command.arguments).operands[:1]]
            return True
        if name == "trap":
            for script in Options().read(command.arguments).operands[:1]:
                self._visit_script(script)
            return True
        if name == "find":
            self._visit_embedded(command, ("-exec", "-execdir", "-ok", "-okdir"))
        elif name == "fd":
            self._visit_embedded(command, ("-x", "-X", "--exec", "--exec-batch"))
        elif name == "git":
            for script in git.scripts_run_by(command):
                self._visit_script(script)
        elif not verbs.takes_data(command):
            self._visit_unknown(command)
        return False

    def _visit_inner(self, outer: Command, words: Sequence[Word]) -> None:
        """Visits a command that gets the input of the one around it."""
        count = 0
        while count < len(words) and (
            _ASSIGNMENT.match(words[count].text) or words[count].text in ("!", "-")
        ):
            count += 1
        assignments = tuple(word for word in words[:count] if "=" in word.text)
        if words[count:]:
            self.visit(replace(outer, words=tuple(words[count:]), assignments=assignments))

    def _visit_script(self, script: Word | None, outer: Command | None = None) -> None:
        # A value that is put into a script before it is parsed may hold any command.
        if script is None or script.computed:
            self.understood = False
        if script is None:
            return
        parsed = parse(script.text, self._budget)
        self.understood &= parsed.understood
        guessing, self._guessing = self._guessing, False
        for command in parsed.commands:
            self.visit(streams.inherit_input(command, outer) if outer else command)
        self._guessing = guessing

    def _collect_text(self, word: Word) -> None:
        if _SEVERAL_WORDS.search(word.text):
            self._budget.scan(word.text)
            self.texts.append(_NAME.sub("", word.text))

    def _reads_input(self, command: Command) -> bool:
        """Whether it reads its input.

        A guessed command, such as `mysql` in `docker compose up mysql`, may not.
        """
        return not command.guessed or streams.has_input(command)

    def _track_written_files(self, command: Command) -> None:
        if self._written and command.program not in programs.DATA_ONLY_PROGRAMS and command.program != "git":
            for word in (*command.words, *(each.target for each in command.redirections if not each.writes)):
                self.texts += [text.text for text in self._written.pop(posixpath.normpath(word.text), ())]
        paths = streams.files_written(command)
        if paths and (output := streams.output_of(command)):
            for path in paths:
                self._written.setdefault(posixpath.normpath(path.text), []).append(output)

    def _visit_wrapper(self, command: Command, wrapper: Wrapper, words: Sequence[Word]) -> bool:
        read = _read_wrapper(wrapper, words)
        if not read.known:
            # An unknown option may take a value, so any later word could be the program.
            if not command.guessed and any(word.computed for word in words):
                self.understood = False
            self._visit_unknown(command)
            return False
        if read.has(*wrapper.no_op_options):
            return True
        inner = list(read.operands)
        for name, value in read.options:
            if value and name not in wrapper.scripts:
                self._collect_text(value)
        if scripts := read.values(*wrapper.scripts):
            self._visit_script(joined([scripts[-1], *inner]), command)
        elif command.program == "xargs":
            self._visit_xargs(command, read)
        elif command.program == "parallel" and inner:
            self._visit_script(Word(f"{joined(inner).text} {{}}".replace("{}", PLACEHOLDER)))
        elif inner and wrapper.joins_words:
            self._visit_script(joined(inner), command)
        elif inner:
            self._visit_inner(command, inner)
        elif wrapper.starts_shell and self._reads_input(command):
            self._visit_script(streams.input_of(command))
        return True

    def _visit_xargs(self, command: Command, read: Arguments) -> None:
        markers = [value.text for value in read.values("-I", "-J", "-i", "--replace")]
        if not read.operands:
            return
        if markers or read.has("-i", "--replace"):
            words = _with_placeholder(read.operands, markers[-1] if markers else "{}")
        else:
            words = [*read.operands, _COMPUTED]
        self._visit_inner(Command((), guessed=command.guessed), words)

    def _visit_embedded(self, command: Command, starts: tuple[str, ...]) -> None:
        """Visits each command that is between one of `starts` and `;` or `{} +`."""
        inner: list[Word] | None = None
        for word in (*command.arguments, Word(";")):
            if inner is None:
                inner = [] if word.text in starts else None
            elif word.text == ";" or (word.text == "+" and inner and inner[-1].text == "{}"):
                if command.program == "fd":
                    inner.append(_COMPUTED)
                self._visit_inner(Command(()), _with_placeholder(inner, "{}"))
                inner = None
            else:
                inner.append(word)

    def _visit_shell(self, command: Command) -> bool:
        # `+x` turns off what `-x` turns on, and is written the same way.
        words = [replace(w, text=f"-{w.text[1:]}") if w.text[:1] == "+" else w for w in command.arguments]
        read = _SHELL_OPTIONS.read(words)
        first = read.operands[0] if read.operands else None
        if read.has("-c", "--command"):
            self._visit_script(first, command)
        elif read.options == (("-n", None),):
            return True
        elif first and not read.has("-s") and not streams.is_stream(first):
            # A script file cannot be read, just like any other program. Only a computed file name counts as
            # not understood.
            if PLACEHOLDER in program_name(first) and not command.guessed:
                self.understood = False
            self._visit_unknown(command)
            return False
        elif self._reads_input(command):
            self._visit_script(streams.input_of(command))
        return True

    def _visit_windows_shell(self, command: Command) -> bool:
        for position, word in enumerate(command.arguments, start=2):
            option = word.text.lower()
            if option in ("/c", "/k") or (len(option) > 1 and "-command".startswith(option)):
                script = joined(command.words[position:])
                self._visit_script(streams.input_of(command) if script.text == "-" else script)
                return True
            if option == "-ec" or (len(option) > 1 and "-encodedcommand".startswith(option)):
                self.understood = False
        if self._reads_input(command) and not any(".ps1" in word.text for word in command.arguments):
            self.understood = False
        self._visit_unknown(command)
        return False

    def _visit_sql_client(self, command: Command, client: SqlClient) -> bool:
        read = client.options.read(command.arguments, anywhere=True)
        statements: list[Word | None] = [*read.values(*client.statements)]
        if client.takes_operands:
            statements += read.operands[1:]
        for file in read.values(*client.files):
            statements.append(streams.input_of(command) if streams.is_stream(file) else None)
        runs_nothing = read.has(*client.no_op_options)
        if streams.has_input(command) or not (statements or runs_nothing or command.guessed):
            statements.append(streams.input_of(command))
        for statement in statements:
            if statement is None or statement.computed:
                self.understood = False
            else:
                self.sql.append(Sql(statement.text, client.dialect))
        # An abbreviated or unlisted option may carry SQL too.
        for name, value in read.options:
            if value and name not in client.statements:
                self._collect_text(value)
        for operand in read.operands[: 1 if client.takes_operands else None]:
            self._collect_text(operand)
        return True

    def _visit_interpreter(self, command: Command, code_options: tuple[str, ...], others: str) -> bool:
        options = Options(" ".join(f"{name}=" for name in code_options) + f" {others}")
        texts = [word.text for word in command.arguments]
        if "-m" in texts and family(command.program) == "python":
            position = texts.index("-m")
            before = options.read(command.arguments[:position])
            if not before.operands and not before.has(*code_options):
                self._visit_inner(command, command.arguments[position + 1 :])
                return True
        # The operand of a database's shell is an address, not a file of code.
        is_client = command.program.startswith("mongo")
        read = options.read(command.arguments, anywhere=is_client)
        given: list[Word | None] = [*read.values(*code_options)]
        names_a_file = bool(read.operands) and not streams.is_stream(read.operands[0]) and not is_client
        is_interactive = not read.options and not command.guessed
        if not given and not names_a_file and (streams.has_input(command) or is_interactive):
            given.append(streams.input_of(command))
        for source in given:
            if source is None or (source.computed and source.text.lstrip().startswith(PLACEHOLDER)):
                self.understood = False
            else:
                self.code.append(source.text)
        if given and not read.operands:
            return True
        self._visit_unknown(command, reads_input=not given)
        return False

    def _visit_unknown(self, command: Command, reads_input: bool = True) -> None:
        """Any program may be a wrapper, so this looks for commands among its arguments and in its input."""
        if self._guessing:
            return
        self._guessing = True
        arguments = command.arguments
        for position, word in enumerate(arguments):
            if verbs.is_prose(arguments, position):
                continue
            self._collect_text(word)
            if position and _SCRIPT_OPTION.fullmatch(arguments[position - 1].text) and " " in word.text:
                found = parse(word.text, self._budget).commands
                self.commands += [replace(each, guessed=True) for each in found]
            is_a_name = "/" not in word.text or "bin/" in word.text
            if is_a_name and family(program_name(word)) in programs.UNAMBIGUOUS_NAMES:
                self.visit(replace(command, words=arguments[position:], assignments=(), guessed=True))
        self._guessing = False
        if reads_input and (given := streams.input_of(command)):
            self.texts.append(given.text)


def _wrapper_of(command: Command) -> tuple[Wrapper, Sequence[Word]] | None:
    """The wrapper that a command starts with, and the words after its name and verb."""
    name = command.program
    if name in programs.WRAPPERS:
        return programs.WRAPPERS[name], command.arguments
    read = verbs.TOOL_OPTIONS.read(command.arguments)
    if (
        name == "docker"
        and read.known
        and read.operands
        and read.operands[0].text in ("compose", "container")
    ):
        read = verbs.TOOL_OPTIONS.read(read.operands[1:])
    if read.known and read.operands and (wrapper := programs.WRAPPERS.get(f"{name} {read.operands[0].text}")):
        return wrapper, read.operands[1:]
    return None


def _read_wrapper(wrapper: Wrapper, words: Sequence[Word]) -> Arguments:
    """The wrapper's options, with the command that it runs as the operands."""
    # For su and env, a dash by itself is an option.
    first = wrapper.options.read(words[1:] if words and words[0].text == "-" else words)
    rest = first.operands[wrapper.operands :]
    if not wrapper.late_options:
        return replace(first, operands=rest)
    late = wrapper.options.read(rest)
    return replace(late, options=first.options + late.options, known=first.known and late.known)


def _with_placeholder(words: Sequence[Word], marker: str) -> list[Word]:
    """Marks where find or xargs puts each name. Within a script it becomes a variable."""
    marked = []
    for word in words:
        if marker and marker in word.text:
            computed = word.computed or " " not in word.text
            word = replace(word, text=word.text.replace(marker, PLACEHOLDER), computed=computed)
        marked.append(word)
    return marked
