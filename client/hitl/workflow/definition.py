"""A workflow file, checked whole before anything runs."""

import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from hitl.shared.phrases import unknown
from hitl.shared.yaml_file import read_yaml

_MAX_NAME_LENGTH = 100
# Linux allows an argument 128 KiB.
_MAX_COMMAND_BYTES = 130_000
_MAX_NAMED_IN_A_CYCLE = 20
_NAME = re.compile(rf"[^\x00-\x1f\ud800-\udfff]{{1,{_MAX_NAME_LENGTH}}}")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class TaskSpec:
    name: str
    run: str
    verify: str | None
    needs: tuple[str, ...]
    requires_human: bool
    until: str | None
    max_iterations: int | None


@dataclass(frozen=True)
class Workflow:
    path: Path
    name: str
    policy: str | None
    tasks: dict[str, TaskSpec]


def read_workflow(path: Path) -> Workflow:
    """Raises OSError, or ValueError with one line that names the place."""
    content = read_yaml(path)
    try:
        top = _mapping(content, "the top level", ("name", "policy", "tasks"))
        if not (isinstance(top.get("tasks"), dict) and top["tasks"]):
            raise ValueError("tasks: needs at least one task, as `NAME: {run: COMMAND}`")
        tasks = {name: _task(name, given) for name, given in top["tasks"].items()}
        _check_needs(tasks)
        policy = _name(top["policy"], "policy") if "policy" in top else None
        return Workflow(path.absolute(), _name(top.get("name"), "name"), policy, tasks)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _task(name: Any, given: Any) -> TaskSpec:
    where = f"tasks.{_name(name, 'a name under tasks')}"
    task = _mapping(given or {}, where, ("run", "verify", "needs", "requires_human", "loop"))
    loop = _mapping(task.get("loop", {}), f"{where}.loop", ("until", "max_iterations"))
    needs = task.get("needs") or []
    needs = needs if isinstance(needs, list) else [needs]
    return TaskSpec(
        name,
        _command(task.get("run"), f"{where}.run"),
        _command(task["verify"], f"{where}.verify") if "verify" in task else None,
        tuple(dict.fromkeys(_name(need, f"{where}.needs") for need in needs)),
        _boolean(task.get("requires_human", "false"), f"{where}.requires_human"),
        _command(loop["until"], f"{where}.loop.until") if "until" in loop else None,
        _count(loop["max_iterations"], f"{where}.loop.max_iterations") if "max_iterations" in loop else None,
    )


def _check_needs(tasks: dict[str, TaskSpec]) -> None:
    for task in tasks.values():
        for need in task.needs:
            if need not in tasks:
                raise ValueError(f"tasks.{task.name}.needs: {unknown('task', need, tasks)}")
    try:
        TopologicalSorter({name: task.needs for name, task in tasks.items()}).prepare()
    except CycleError as error:
        names = error.args[1][::-1]
        if len(names) > _MAX_NAMED_IN_A_CYCLE:
            names[_MAX_NAMED_IN_A_CYCLE - 2 : -2] = ["..."]
        raise ValueError(f"a cycle: {' needs '.join(names)}") from None


def _mapping(given: Any, where: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError(f"{where}: must be a mapping, with the keys {', '.join(keys)}")
    for key in given:
        if key not in keys:
            raise ValueError(f"{where}: {unknown('key', key, keys)}")
    return given


def _name(given: Any, where: str) -> str:
    if not (isinstance(given, str) and given.strip() and _NAME.fullmatch(given)):
        raise ValueError(f"{where}: needs one line of text, of at most {_MAX_NAME_LENGTH} characters")
    return given


def _command(given: Any, where: str) -> str:
    if not (isinstance(given, str) and given.strip() and "\0" not in given):
        raise ValueError(f"{where}: needs a shell command; put one that starts with [ or {{ in quotes")
    if len(given.encode(errors="replace")) > _MAX_COMMAND_BYTES:
        raise ValueError(f"{where}: is over the limit of {_MAX_COMMAND_BYTES:,} bytes; move it to a script")
    return given


def _boolean(given: Any, where: str) -> bool:
    if str(given).lower() not in _BOOLEANS:
        raise ValueError(f"{where}: must be true or false, not {given!r:.60}")
    return _BOOLEANS[str(given).lower()]


def _count(given: Any, where: str) -> int:
    text = str(given)
    if not (text.isdecimal() and len(text) <= 9 and int(text) >= 1):
        raise ValueError(f"{where}: must be a whole number from 1, not {given!r:.60}")
    return int(text)
