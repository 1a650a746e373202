"""What a caller sent, and the hashes that identify it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from engine.attachments.model import Attachment
from engine.content.forms import Field
from engine.content.tools import essential_args
from hitl.shared.masking import Masker, Secrecy
from hitl.shared.safe_text import masked_details

ACTION_FACTS = ("commands", "deletes", "paths")


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Choice:
    id: str
    label: str
    description: str = ""
    pros: tuple[str, ...] = ()
    cons: tuple[str, ...] = ()
    recommended: bool = False


@dataclass(frozen=True)
class Trigger:
    name: str
    reason: str


@dataclass(frozen=True)
class Workspace:
    """Where a coding agent works. Only the client can follow links, so it says where paths lead."""

    # Both are absolute, with links resolved.
    root: str
    cwd: str
    # The paths that the call may name, each joined to its directory, with the real path that it leads to.
    paths: dict[str, str] = field(default_factory=dict)
    # The globs among those paths, each with the words that the shell puts in its place.
    globs: dict[str, list[str]] = field(default_factory=dict)
    # The real paths that the call may search, each with the `FileSet`s in which the client found no secrets.
    no_secrets: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Content:
    caller: str
    policy: str
    title: str
    kind: str = "approval"
    reason: str = ""
    details: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    choices: tuple[Choice, ...] = ()
    form: tuple[Field, ...] = ()
    editable: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    requested_by: str | None = None
    revises: str | None = None
    workflow_id: str | None = None
    packet_id: str | None = None
    task_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # What will run with `args`.
    tool: str | None = None
    workspace: Workspace | None = None
    # None for plain text, so that a call from before there were formats keeps its fingerprint.
    details_format: str | None = None
    attachments: tuple[Attachment, ...] = ()
    # The tool is another server's, so its name says nothing of what it does.
    proxied: bool = False
    # The server's reading of the facts.
    triggers: tuple[Trigger, ...] = ()

    @classmethod
    def decode(cls, stored: str) -> "Content":
        content = _ADAPTER.validate_json(stored)
        # Encoding it again would give another digest once a release has added a field.
        content.__dict__["encoded"] = stored
        return content

    @cached_property
    def encoded(self) -> str:
        return _ADAPTER.dump_json(self).decode()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.encoded.encode()).hexdigest()

    @property
    def needs_reveal(self) -> bool:
        """Whether its card masks something on a guess, which may be the very thing that is being approved."""
        # Not a cached_property: on Python 3.11 all instances share its lock, so a thread that scans
        # a large content would block the event loop on every small one.
        if "_needs_reveal" not in self.__dict__:
            masker = Masker()
            for part in (self.title, self.reason, self.args, self.facts):
                masker.value(part)
            masked_details(self.details, self.details_format, masker)
            self.__dict__["_needs_reveal"] = Secrecy.GUESSED in masker.counts
        return bool(self.__dict__["_needs_reveal"])

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same call, in any release and whatever the order of its keys."""
        # The workspace describes the files around the call, which may differ when the call is repeated.
        names = self.__dataclass_fields__.keys() - {"triggers", "workspace"}
        sent = {name: getattr(self, name) for name in names}
        return stable_hash({name: value for name, value in sent.items() if value})

    @cached_property
    def action(self) -> str | None:
        """A hash that identifies the action within its workflow, whatever reason the caller gives."""
        if self.workflow_id is None:
            return None
        if self.tool:
            return stable_hash(
                [self.caller, self.workflow_id, self.tool, essential_args(self.tool, self.args)]
            )
        action_facts = [self.facts.get(name) for name in ACTION_FACTS]
        asked = [
            self.caller,
            self.policy,
            self.workflow_id,
            self.title,
            self.details,
            self.args,
            action_facts,
        ]
        return stable_hash([*asked, *self.file_hashes])

    @property
    def file_hashes(self) -> tuple[str, ...]:
        return tuple(each.sent_sha256 for each in self.attachments)


_ADAPTER = TypeAdapter(Content)


def stable_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=vars).encode()).hexdigest()
