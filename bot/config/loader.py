"""Reading hitl.yaml and its policy folder. Each mistake is reported with its file and line."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.config.policy_folder import policy_files
from bot.errors import OperatorError
from engine.config.root import Config
from engine.validation import mistakes_in
from hitl.shared.yaml_file import Document, read_document

_MAX_REPORTED = 20


@dataclass(frozen=True)
class _File:
    path: Path
    document: Document

    def place(self, *keys: str | int) -> str:
        return f"{self.path}, line {self.document.line_of(keys)}"


def load_config(path: Path) -> Config:
    """Raises an `OperatorError` that names each mistake."""
    main = _read(path, "; run `hitl init`, or set HITL_CONFIG")
    content, problems = main.document.content, list[str]()
    homes: dict[str | int, _File] = {}
    if team_files := _team_files(main):
        policies: dict[str, Any] = {}
        for file in (main, *team_files):
            for name, policy in _policies_in(file).items():
                if first := homes.get(name):
                    problems.append(
                        f"{file.place('policies', name)}: the policy {name:.80} is also defined in "
                        f"{first.place('policies', name)}; keep one, or rename one"
                    )
                else:
                    policies[name], homes[name] = policy, file
        content = content | {"policies": policies}
    try:
        config = Config.model_validate(content)
    except ValidationError as error:
        # A mistake under an anchor is found again in each policy that uses it.
        found: dict[tuple[str, str], str] = {}
        for mistake in mistakes_in(error):
            keys = mistake.keys
            file = homes.get(keys[1], main) if len(keys) > 1 and keys[0] == "policies" else main
            place = file.place(*keys)
            found.setdefault((place, mistake.problem + str(keys[-1:])), f"{place}: {mistake}")
        raise _report([*problems, *found.values()]) from None
    if problems:
        raise _report(problems)
    return config


def main_file_for(file: Path, configured: Path) -> Path:
    """A team's file may route to other teams' policies, so it is judged with the config that includes it."""
    try:
        folder = _folder_of(_read(configured))
    except OperatorError:
        return file
    is_included = folder and file.is_file() and file.parent.resolve() == folder.resolve()
    is_read = not file.name.startswith(".") and file.suffix.lower() in (".yaml", ".yml")
    return configured if is_included and is_read else file


def _read(path: Path, advice: str = "") -> _File:
    try:
        return _File(path, read_document(path))
    except OSError as error:
        raise OperatorError(f"cannot read {path}: {error.strerror}{advice}") from None
    except ValueError as error:
        raise OperatorError(str(error)) from None


def _folder_of(main: _File) -> Path | None:
    content = main.document.content
    if not (isinstance(content, dict) and "policy_folder" in content):
        return None
    name = content["policy_folder"]
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise OperatorError(f"{main.place('policy_folder')}: policy_folder: must be one folder's path")
    return main.path.parent / name.strip()


def _team_files(main: _File) -> list[_File]:
    if not (folder := _folder_of(main)):
        return []
    try:
        paths = policy_files(folder, main.path)
    except ValueError as error:
        raise OperatorError(f"{main.place('policy_folder')}: policy_folder: {error}") from None
    files, problems = [], []
    for path in paths:
        try:
            files.append(_read_team_file(path))
        except OperatorError as problem:
            problems.append(str(problem))
    if problems:
        raise _report(problems)
    return files


def _read_team_file(path: Path) -> _File:
    file = _read(path)
    content = file.document.content
    for key in content if isinstance(content, dict) else ():
        # One team must not be able to change what holds for all, such as `enabled`.
        if key != "policies":
            raise OperatorError(
                f"{file.place(key)}: {key!r:.80} cannot be here; a file in the policy folder has "
                "only `policies:`, with its policies indented below"
            )
    if not (isinstance(content, dict) and _policies_in(file)):
        raise OperatorError(
            f"{file.place('policies')}: has no policy; write one under `policies:`, or remove the file"
        )
    return file


def _policies_in(file: _File) -> dict[str, Any]:
    policies = file.document.content.get("policies") or {}
    if not isinstance(policies, dict):
        raise OperatorError(f"{file.place('policies')}: policies: expected each policy under its name")
    return policies


def _report(problems: list[str]) -> OperatorError:
    more = [f"and {len(problems) - _MAX_REPORTED:,} more"] if len(problems) > _MAX_REPORTED else []
    return OperatorError(*problems[:_MAX_REPORTED], *more)
