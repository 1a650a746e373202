"""What callers may send, and its limits."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AnyHttpUrl, BeforeValidator, Field, StrictBool, StrictInt
from pydantic_core import to_json

from bot.api.parsing import DURATION, MAX_TITLE, Comment, Identifier, JsonObject, parse
from bot.api.requests import kind_schemas
from engine.config.aliases import person_or_alias
from engine.content.kinds import KINDS
from engine.content.model import Content, Link, Workspace
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.commands import CreateRequest
from engine.tasks.model import Task
from engine.validation import StrictModel, listed, not_blank
from hitl.shared.attachments import MAX_FILES
from hitl.shared.constants import DETAILS_FORMATS, Code
from hitl.shared.durations import parse_duration
from hitl.shared.phrases import unknown

MAX_DETAILS_BYTES = 3 * 1024 * 1024
MAX_LINKS = 5
MAX_TOOL = 200
MAX_PATH = 4096
MAX_PATHS = 5000
MAX_LINK_CHARACTERS = 2500
_HOST = re.compile(r"[a-z0-9._:\[\]-]+")
_OPTION_LABELS = {option.label.casefold() for kind in KINDS.values() for option in kind.options}


def _details(text: str) -> str:
    if (size := len(text.encode())) > MAX_DETAILS_BYTES:
        raise ValueError(f"is {size:,} bytes; the limit is 3 MiB")
    return text


def _kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(unknown("kind", name, KINDS))
    return name


def _timeout(value: Any) -> float | datetime:
    if not (isinstance(value, str) and value[4:5] == "-"):
        return parse_duration(value)
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError("a time needs its offset, as in 2030-01-31T17:00:00-08:00")
    return moment


def _plain_address(url: AnyHttpUrl) -> AnyHttpUrl:
    if url.username or url.password or not _HOST.fullmatch(url.host or ""):
        raise ValueError("must have a plain host, and no user name or password")
    return url


def _not_an_option(label: str) -> str:
    if label.strip().casefold() in _OPTION_LABELS:
        raise ValueError("would pass for a decision button")
    return label


class LinkBody(StrictModel):
    label: Annotated[str, Field(max_length=40), AfterValidator(not_blank), AfterValidator(_not_an_option)]
    url: Annotated[AnyHttpUrl, AfterValidator(_plain_address)]


def _as_link_list(value: Any) -> Any:
    return (
        [{"label": label, "url": url} for label, url in value.items()] if isinstance(value, dict) else value
    )


def _short_links(links: list[LinkBody]) -> list[LinkBody]:
    if sum(len(str(link.url)) for link in links) > MAX_LINK_CHARACTERS:
        raise ValueError(f"the limit is {MAX_LINK_CHARACTERS:,} characters of URL in all")
    return links


_LinkList = Annotated[list[LinkBody], Field(max_length=MAX_LINKS)]
Links = Annotated[
    _LinkList,
    BeforeValidator(_as_link_list, json_schema_input_type=_LinkList | dict[str, AnyHttpUrl]),
    AfterValidator(_short_links),
]


def _scope_of(task: Task | None, content: Content) -> dict[str, Any]:
    """Returns the task's scope as facts.

    It stays out of the content, so that an idempotency key still matches after the scope is widened.
    """
    if task and task.policy != content.policy:
        raise ValueError(f"policy: a task's requests keep its policy, {task.policy!r}")
    if not (task and task.in_scope_paths):
        return {}
    if "in_scope_paths" in content.facts:
        raise ValueError("facts: in_scope_paths was fixed when the task began; only an approval widens it")
    return {"in_scope_paths": list(task.in_scope_paths)}


def _details_format(name: str) -> str:
    if name not in DETAILS_FORMATS:
        raise ValueError(unknown("format", name, DETAILS_FORMATS))
    return name


def _tool(name: str) -> str:
    if not name.isprintable() or " " in name:
        raise ValueError("must be one name, without spaces or control characters")
    return name


Tool = Annotated[str, Field(min_length=1, max_length=MAX_TOOL), AfterValidator(_tool)]
_Path = Annotated[str, Field(min_length=1, max_length=MAX_PATH)]


class WorkspaceBody(StrictModel):
    """For the presets: the project's root, the working directory, and where the call's paths really lead."""

    root: _Path
    cwd: _Path
    paths: dict[_Path, _Path] = Field(default_factory=dict, max_length=MAX_PATHS)
    globs: dict[_Path, list[_Path]] = Field(default_factory=dict, max_length=MAX_PATHS)
    no_secrets: dict[_Path, list[Identifier]] = Field(default_factory=dict, max_length=MAX_PATHS)


class AskBody(StrictModel):
    title: Annotated[str, Field(max_length=MAX_TITLE), AfterValidator(not_blank)]
    reason: Comment = ""
    details: Annotated[str, AfterValidator(_details)] = ""
    details_format: Annotated[
        str, AfterValidator(_details_format), Field(json_schema_extra={"enum": [*DETAILS_FORMATS]})
    ] = "text"
    args: JsonObject = Field(default_factory=dict)
    tool: Tool | None = None
    workspace: WorkspaceBody | None = None
    proxied: Annotated[
        StrictBool, Field(description="The tool is another server's, so no preset allows it.")
    ] = False
    policy: Identifier = "default"
    key: Identifier | None = None
    timeout: Annotated[
        float | datetime | None,
        BeforeValidator(_timeout, json_schema_input_type=DURATION),
        Field(description="A duration, or a time with its offset; then it expires."),
    ] = None
    requested_by: Annotated[str, AfterValidator(person_or_alias)] | None = None
    kind: Annotated[str, AfterValidator(_kind), Field(json_schema_extra={"enum": [*KINDS]})] | None = None
    facts: JsonObject = Field(default_factory=dict)
    options: kind_schemas.Options | None = None
    form: kind_schemas.Schema | None = Field(None, alias="schema")
    editable: Annotated[list[str], Field(max_length=kind_schemas.MAX_FIELDS), BeforeValidator(listed)] = (
        Field(default_factory=list)
    )
    links: Links = Field(default_factory=list)
    attachments: list[Identifier] = Field(
        default_factory=list, max_length=MAX_FILES, description="Ids from `POST /v1/attachments`."
    )
    revises: Identifier | None = None
    workflow_id: Identifier | None = None
    packet_id: Identifier | None = None
    task_id: Identifier | None = None
    metadata: JsonObject = Field(default_factory=dict)
    takes_questions: Annotated[
        StrictBool, Field(description="The caller will answer people's questions while it waits.")
    ] = False
    join: Annotated[
        StrictBool,
        Field(description="Return the open or unspent request with the same content, if there is one."),
    ] = False
    claim_nonce: Annotated[
        Identifier | None, Field(description="Claim with this nonce, if the request is approved at once.")
    ] = None

    def command(
        self, actor: Actor, requested_by: str | None, is_check: bool = False, task: Task | None = None
    ) -> CreateRequest:
        try:
            content = self._content(actor.id, requested_by, self._kind(is_check))
            facts = kind_schemas.read_facts(content.kind, content.facts | _scope_of(task, content), is_check)
        except ValueError as error:
            raise Refusal(Code.INVALID, str(error)) from None
        timeout, until = (
            (None, self.timeout.timestamp()) if isinstance(self.timeout, datetime) else (self.timeout, None)
        )
        if self.join and not (self.workflow_id and facts is not None):
            raise Refusal(Code.INVALID, "join: it needs a workflow_id, and a kind that can be approved")
        return CreateRequest(
            actor,
            content,
            self.key,
            timeout,
            until,
            facts,
            is_check,
            joins=self.join,
            takes_questions=self.takes_questions,
            claim_nonce=self.claim_nonce,
        )

    def _kind(self, is_check: bool) -> str:
        implied = "choice" if self.options else "question" if self.form else None
        kind = self.kind or implied or ("checkpoint" if is_check else "approval")
        if (kind == "choice") != bool(self.options):
            raise ValueError("options: the kind choice needs 2 to 25, and no other kind takes any")
        if self.form and kind != "question":
            raise ValueError("schema: only the kind question takes one")
        if is_check and not KINDS[kind].approves:
            raise ValueError(f"kind: a check needs a kind that can be approved, and {kind} cannot")
        return kind

    def _content(self, caller: str, requested_by: str | None, kind: str) -> Content:
        if self.editable and self.details_format == "terraform":
            raise ValueError("editable: a plan would no longer describe the action once it was edited")
        return Content(
            caller=caller,
            policy=self.policy,
            title=self.title,
            kind=kind,
            facts={name: value for name, value in self.facts.items() if value is not None},
            choices=kind_schemas.choices_of(self.options or []),
            form=kind_schemas.form_of(self.form) if self.form else (),
            editable=kind_schemas.editable_of(self.editable, self.args, kind),
            reason=self.reason,
            details=self.details or (self.form.description if self.form else ""),
            details_format=None if self.details_format == "text" else self.details_format,
            args=self.args,
            links=tuple(Link(link.label, str(link.url)) for link in self.links),
            requested_by=requested_by,
            revises=self.revises,
            workflow_id=self.workflow_id,
            packet_id=self.packet_id,
            task_id=self.task_id,
            metadata=self.metadata,
            tool=self.tool,
            proxied=self.proxied,
            workspace=Workspace(**dict(self.workspace)) if self.workspace else None,
        )


class DecisionBody(StrictModel):
    choice: Annotated[
        Identifier,
        BeforeValidator(
            lambda given: str(given) if type(given) is int else given, json_schema_input_type=Identifier | int
        ),
    ]
    comment: Comment | None = None
    digest: Identifier | None = None
    values: JsonObject | None = None
    stage: Identifier | None = None
    questions_seen: Annotated[
        StrictInt, Field(ge=0, description="The number of the last question that the person has read.")
    ] = 0


class EditBody(StrictModel):
    args: Annotated[JsonObject, Field(min_length=1)]
    digest: Identifier | None = None


class RevealBody(StrictModel):
    passwords: StrictBool = False
    digest: Identifier | None = None


class CancelBody(StrictModel):
    reason: Comment | None = None


class ClaimBody(StrictModel):
    nonce: Identifier | None = None


class ResultBody(StrictModel):
    text: Annotated[Comment, AfterValidator(not_blank)]
    ok: StrictBool = True


def nonce_in(body: bytes, query: str | None) -> str | None:
    """A body costs the server two kilobytes for as long as its call waits, so the query may hold it."""
    in_body = parse(ClaimBody, body).nonce if body else None
    in_query = None if query is None else parse(ClaimBody, to_json({"nonce": query})).nonce
    if in_body and in_query and in_body != in_query:
        raise Refusal(Code.INVALID, "nonce: the body and the query differ; give one")
    return in_body or in_query
