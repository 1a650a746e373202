"""Every version of the config that a server has run with, without its secrets."""

import difflib
import re
from dataclasses import dataclass
from typing import Any

import yaml
from sqlalchemy import bindparam, select

from engine.config.notify import Destination
from engine.config.root import Config
from hitl.shared.masking import MASK, Masker
from storage.db.session import Session, Statement, insert_into
from storage.db.tables import ConfigVersionRow, table_of

# As in `args.password == "hunter2"`, where only the name shows that the text is a secret.
_COMPARISON = re.compile(
    r"""(?P<start>\b(?P<name>\w++)["']?\]?\s*+[!=]=\s*+(?P<quote>["']))"""
    r"(?P<text>(?:\\.|(?!(?P=quote)).)*+)"
)

_table = table_of(ConfigVersionRow)
_v = _table.c
_ADD = insert_into(_table)
_LATEST = Statement(select(_v.number, _v.version).order_by(_v.number.desc()).limit(1))
_HISTORY = Statement(select(_v.version, _v.at).order_by(_v.number))
_TEXT = Statement(select(_v.text).where(_v.version == bindparam("version")).limit(1))


@dataclass(frozen=True)
class Period:
    """A time during which one version was in force. A version that comes back has several."""

    version: str
    since: float
    until: float | None
    previous: str | None


def as_text(config: Config) -> str:
    """Its settings as YAML, defaults included, since a later release may have other defaults."""
    settings = config.model_dump(mode="json", by_alias=True)
    for name, policy in config.policies.items():
        settings["policies"][name]["notify"] = [_without_url(each) for each in policy.notify]
    return _as_yaml(_cleaned(settings))


def save(session: Session, version: str, text: str, now: float) -> None:
    """Records that this version is now in force, unless it already is."""
    session.lock("config versions")
    number, latest = session.one(_LATEST) or (0, None)
    if latest != version:
        session.run(_ADD, number=number + 1, version=version, at=now, text=text)


def history(session: Session) -> list[Period]:
    """Newest first."""
    rows = session.all(_HISTORY)
    previous = [None, *(version for version, _ in rows)]
    ends = [*(at for _, at in rows[1:]), None]
    return [Period(version, at, ends[n], previous[n]) for n, (version, at) in enumerate(rows)][::-1]


def text_of(session: Session, version: str) -> str | None:
    row = session.one(_TEXT, version=version)
    return row[0] if row else None


def only(text: str, policies: list[str]) -> str:
    """Those policies, and none of the other settings."""
    stored = yaml.safe_load(text)["policies"]
    return _as_yaml({"policies": {name: each for name, each in stored.items() if name in policies}})


def compare(old_version: str, old: str, new_version: str, new: str) -> list[str]:
    """A unified diff, in which each hunk's heading says which settings it is in."""
    before = old.splitlines()
    lines = list(difflib.unified_diff(before, new.splitlines(), old_version, new_version, lineterm=""))
    for position, line in enumerate(lines):
        if line.startswith("@@"):
            start = int(line.split()[1].lstrip("-").partition(",")[0])
            lines[position] = f"{line} {_keys_above(before, start - 1)}".rstrip()
    return lines


def _as_yaml(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=1000)


def _keys_above(lines: list[str], position: int) -> str:
    keys: list[str] = []
    depth = _indent(lines[position])
    for line in reversed(lines[:position]):
        if _indent(line) < depth and line.endswith(":"):
            keys.insert(0, line.strip(" -:"))
            depth = _indent(line)
    return ".".join(keys)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))


def _without_url(destination: Destination) -> dict[str, Any]:
    """Any part of a webhook's URL may be a secret. Its fingerprint still shows when it changes."""
    settings = destination.model_dump(mode="json")
    return settings | {"webhook": f"{MASK} {destination.fingerprint}"} if destination.webhook else settings


def _cleaned(value: Any, key: str = "") -> Any:
    """Leaves out what is unset, and masks texts. In examples and `when`, a name can mark a secret."""
    if key == "examples" and isinstance(value, dict) and value.keys() == {"match", "no_match"}:
        return {name: Masker().value(each) for name, each in value.items() if each}
    if key == "when" and isinstance(value, str):
        value = _COMPARISON.sub(
            lambda each: each["start"] + Masker().value(each["text"], each["name"]), value
        )
    if isinstance(value, dict):
        items = ((name, _cleaned(each, name)) for name, each in value.items())
        return {name: each for name, each in items if each not in (None, "", [], {})}
    if isinstance(value, list):
        return [_cleaned(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return Masker().value(value)
