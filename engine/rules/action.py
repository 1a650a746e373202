"""An action, as rules see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile
from typing import Any, Self

from engine.content.model import Content, Workspace
from engine.content.tools import SHELL_TOOLS, has_known_args
from engine.risk.destructive_commands import is_destructive
from engine.rules.expressions import Variables
from engine.rules.parts import Part, parts_of
from engine.rules.paths import Directory
from engine.shell import programs
from engine.shell.limits import Budget
from engine.shell.parser import parse
from engine.shell.syntax import Command, Script
from engine.shell.wrappers import unwrap


@dataclass(frozen=True)
class Runs:
    """All that a shell command runs, also behind wrappers."""

    by_program: dict[str, list[Command]]
    # If false, it may run more.
    complete: bool


@dataclass(frozen=True)
class Action:
    # It is empty if the caller named no tool.
    tool: str
    args: dict[str, Any]
    caller: str = ""
    requested_by: str = ""
    workspace: Workspace | None = None
    # The details, if the caller sent them as a Terraform plan.
    plan: str | None = None
    # The hashes of its attachments. Rules do not see them, but a grant for this exact action does.
    file_hashes: tuple[str, ...] = ()
    proxied: bool = False

    @classmethod
    def of(cls, content: Content) -> Self:
        plan = content.details if content.details_format == "terraform" else None
        return cls(
            content.tool or "",
            content.args,
            content.caller,
            content.requested_by or "",
            content.workspace,
            plan,
            file_hashes=content.file_hashes,
            proxied=content.proxied,
        )

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.tool, self.args, self.caller, self.requested_by, self.plan)

    @cached_property
    def parts(self) -> frozenset[int]:
        """Every part needs a rule that allows it. A command's are the positions in `shell_parts`."""
        return frozenset(range(len(self.shell_parts) or 1))

    @cached_property
    def shell_parts(self) -> tuple[Part, ...]:
        """It is empty unless this is a bash command whose syntax and other arguments are all understood."""
        if self.tool not in SHELL_TOOLS or not has_known_args(self.tool, self.args):
            return ()
        return parts_of(self._script, self.directory)

    @cached_property
    def directory(self) -> Directory | None:
        """Where a shell or file tool starts. None if that, or the meaning of an argument, is unknown."""
        if not (self.workspace and has_known_args(self.tool, self.args)):
            return None
        cwd = self.workspace.cwd
        return Directory(self.workspace, cwd) if self.args.get("directory", cwd) == cwd else None

    @cached_property
    def is_destructive(self) -> bool:
        return is_destructive(self._command)

    @cached_property
    def runs(self) -> Runs:
        """For deny and ask rules, which ignore the case of a tool's name."""
        if self.tool.lower() not in map(str.lower, SHELL_TOOLS):
            return Runs({}, complete=True)
        contents = unwrap(self._script, Budget(self._command))
        by_program: dict[str, list[Command]] = {}
        for command in (*contents.wrappers, *contents.commands):
            name = programs.family(command.program)
            by_program.setdefault(name, []).append(command)
            if name in programs.SHELLS or name in programs.INTERPRETERS or name in ("source", "."):
                script = _script_run_by(command)
                by_program.setdefault(programs.family(script.program), []).append(script)
        is_bash = self.tool.lower() != "powershell" and isinstance(self.args.get("command"), str)
        return Runs(by_program, complete=contents.understood and is_bash)

    @property
    def _command(self) -> str:
        return command if isinstance(command := self.args.get("command"), str) else ""

    @cached_property
    def _script(self) -> Script:
        return parse(self._command)


def _script_run_by(command: Command) -> Command:
    """`bash -x deploy.sh now` runs `deploy.sh now`."""
    return replace(command, words=tuple(dropwhile(lambda word: word.text[:1] == "-", command.arguments)))
