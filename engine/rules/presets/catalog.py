"""The presets by name, and what they have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

from engine.content.model import Workspace
from engine.rules.action import Action
from engine.rules.parts import Part, cd_target
from engine.rules.paths import Directory
from engine.rules.presets import edit_workspace, read_only
from engine.shell.syntax import Word

PresetName = Literal["read_only", "edit_workspace"]
# A step is about one path to check. Globs and changes of directory multiply them, so they have a limit.
_MAX_STEPS = 5000
_CHARACTERS_PER_STEP = 100
# Stands for a directory that is not known. No path or glob is allowed from it.
_NOWHERE = Directory(Workspace(root="", cwd=""), "")


@dataclass(frozen=True)
class Preset:
    allows_file_tool: Callable[[str, dict[str, Any], Directory], bool]
    # It is given a program's name, and its arguments with the globs expanded.
    allows_program: Callable[[str, Sequence[Word], Directory], bool]
    # The programs that open only the files that they are given, and so need no directory without any.
    filters: frozenset[str] = frozenset()

    def parts_of(self, action: Action) -> frozenset[int]:
        if not action.shell_parts:
            start = action.directory
            is_allowed = start is not None and self.allows_file_tool(action.tool, action.args, start)
            return action.parts if is_allowed else frozenset()
        if any(total > _MAX_STEPS for total in accumulate(_steps(action.shell_parts))):
            return frozenset()
        parts = frozenset(number for number, part in enumerate(action.shell_parts) if self._allows(part))
        return frozenset() if parts and action.is_destructive else parts

    def _allows(self, part: Part) -> bool:
        if not part.command.words or part.command.assignments:
            return False
        if not part.directories:
            return part.command.words[0].text in self.filters and self._allows_in(_NOWHERE, part)
        return all(self._allows_in(directory, part) for directory in part.directories)

    def _allows_in(self, directory: Directory, part: Part) -> bool:
        # From outside the workspace, the only thing to allow is the way back.
        if not (directory.is_inside or directory is _NOWHERE or cd_target(part.command)):
            return False
        arguments: list[Word] = []
        for word in part.command.arguments:
            if (expanded := directory.expand(word)) is None:
                return False
            arguments += expanded
        return all(map(directory.may_read, part.inputs)) and self.allows_program(
            part.command.words[0].text, arguments, directory
        )


def _steps(parts: Sequence[Part]) -> Iterator[int]:
    for part in parts:
        for directory in part.directories or ():
            for path in (*(word.text for word in part.command.words), *part.inputs):
                for each in (path, *(directory.matches(path) or ())):
                    yield 1 + (len(directory.path) + len(each)) // _CHARACTERS_PER_STEP


PRESETS: dict[PresetName, Preset] = {
    "read_only": Preset(read_only.allows_file_tool, read_only.allows_program, read_only.FILTERS),
    "edit_workspace": Preset(edit_workspace.allows_file_tool, edit_workspace.allows_program),
}
