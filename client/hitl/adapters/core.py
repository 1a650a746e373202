"""What every adapter shares: the key, the question, the claim, and how an outcome is put to a model."""

import copy
import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from hitl._gate.option_types import check_options
from hitl._http.request_calls import Duration, Fields
from hitl.client import Client
from hitl.decision import UNREACHABLE, Decision
from hitl.errors import HitlError, Refused
from hitl.shared.constants import Code, Status

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient

_MAX_EDITABLE = 20
_MAX_NAME_IN_TITLE = 200
_NOT_RUN = "The tool was not run."
_DO_NOT_REPEAT = "Do not ask for the same call again."


class Settings(TypedDict, total=False):
    """What a user can set on any adapter."""

    # Which tools need a person: their names, or a test of a name and its arguments. The default is all.
    # Only False from the test lets a call run unasked.
    tools: Collection[str] | Callable[[str, dict[str, Any]], bool] | None
    policy: str | None
    timeout: Duration | None
    requested_by: str | None
    # Which arguments people may edit: True for all, or names. The default is none.
    editable: bool | Collection[str]
    # These default to HITL_URL and HITL_TOKEN.
    url: str | None
    token: str | None


@dataclass(frozen=True)
class ToolCall:
    name: str
    # JSON data, as the tool would get it.
    args: dict[str, Any]
    # The framework's id for the call. Ids repeat, within a run too, so they are only part of the key.
    id: str
    # Names the run or conversation, and stays the same when a step of it is replayed.
    scope: str


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    # What to run with, as edited.
    args: dict[str, Any]
    # For the model: why the tool did not run, or how its arguments were edited. Empty for a plain yes.
    message: str
    decision: Decision

    @property
    def edited(self) -> bool:
        return self.allowed and bool(self.message)

    def __bool__(self) -> bool:
        # Otherwise a bare `if` would take every no for a yes.
        return self.allowed


class Approvals:
    """Asking never raises: whatever goes wrong is a no that says so."""

    def __init__(self, framework: str, **settings: Unpack[Settings]) -> None:
        if stray := settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"unknown settings: {', '.join(sorted(stray))}")
        check_options(settings)
        self._framework = framework
        self.settings = settings

    def may_cover(self, name: str) -> bool:
        """False for a tool that never needs a person, whose arguments therefore need not be read."""
        tools = self.settings.get("tools")
        return tools is None or callable(tools) or name in tools

    def covers(self, name: str, args: dict[str, Any]) -> bool:
        tools = self.settings.get("tools")
        if not callable(tools):
            return self.may_cover(name)
        # The test gets a copy, so that it cannot change what the card shows.
        return tools(name, copy.deepcopy(args)) is not False

    def check_names(self, known: Collection[str]) -> None:
        """Raises ValueError for a misspelt name, which would leave its tool to run unasked."""
        tools = self.settings.get("tools")
        if tools is not None and not callable(tools) and (stray := set(tools) - set(known)):
            raise ValueError(
                f"tools: the agent has no {', '.join(sorted(stray))}; it has {', '.join(sorted(known))}"
            )

    def question(self, call: ToolCall) -> tuple[str, Fields]:
        """The same call gives the same key, so a replayed step finds its card and its one approval."""
        settings, editable = self.settings, self.settings.get("editable", False)
        names = [name for name, value in call.args.items() if value is not None and name.strip()]
        # The name is never cut, as the server's masks would miss half a secret.
        fits = len(call.name) <= _MAX_NAME_IN_TITLE
        return f"Run {call.name if fits else 'this tool'}?", {
            "details": None if fits else call.name,
            "args": call.args,
            "key": f"{self._framework}:{digest([call.scope, call.id, call.name, call.args])}",
            "workflow_id": identifier(call.scope),
            "packet_id": identifier(call.id),
            "editable": [name for name in names if editable is True or name in (editable or ())][
                :_MAX_EDITABLE
            ],
            "policy": settings.get("policy"),
            "timeout": settings.get("timeout"),
            "requested_by": settings.get("requested_by"),
        }

    def client(self) -> Client:
        return Client(self.settings.get("url"), self.settings.get("token"))

    def async_client(self) -> "AsyncClient":
        from hitl.async_client import AsyncClient

        return AsyncClient(self.settings.get("url"), self.settings.get("token"))

    def post(self, calls: Iterable[ToolCall]) -> None:
        """Puts the cards up early. A failure is left for `decide` to meet again and report."""
        with suppress(HitlError), self.client() as asker:
            for title, fields in map(self.question, calls):
                with suppress(Refused):
                    asker.create(title, **fields)

    async def post_async(self, calls: Iterable[ToolCall]) -> None:
        with suppress(HitlError):
            async with self.async_client() as asker:
                for title, fields in map(self.question, calls):
                    with suppress(Refused):
                        await asker.create(title, **fields)

    def decide(self, call: ToolCall, client: Client | None = None) -> Verdict:
        """Asks, waits and claims."""
        try:
            title, fields = self.question(call)
            with nullcontext(client) if client else self.client() as asker:
                return verdict(call, asker.ask(title, **fields))
        except HitlError as error:
            return verdict(call, failure(error))

    async def decide_async(self, call: ToolCall) -> Verdict:
        try:
            title, fields = self.question(call)
            async with self.async_client() as asker:
                return verdict(call, await asker.ask(title, **fields))
        except HitlError as error:
            return verdict(call, failure(error))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around an adapter's imports of its framework."""
    try:
        yield
    except ImportError as error:
        advice = f'this adapter needs the {extra} extra: pip install "./client[{extra}]" ({error})'
        raise ImportError(advice, name=error.name) from None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:40]


def identifier(text: str) -> str | None:
    """As it is, if the server would take it."""
    return (text if len(text) <= 200 and text.isprintable() else digest(text)) or None


def failure(error: HitlError) -> Decision:
    # The code came over the network, so it must not become the status.
    return Decision(UNREACHABLE, error=error.message)


def verdict(call: ToolCall, decision: Decision) -> Verdict:
    if not (decision and decision.claimed):
        return Verdict(False, call.args, refusal_text(decision), decision)
    changed = {name: value for name, value in decision.args.items() if _differs(value, call.args, name)}
    if not changed:
        return Verdict(True, call.args, "", decision)
    edits = json.dumps(changed, ensure_ascii=False)
    told = f"A person edited the arguments before approving. The tool ran with {edits}."
    return Verdict(True, {**call.args, **changed}, told, decision)


def refusal_text(decision: Decision) -> str:
    """No framework has "changes requested" or "expired" as a decision, so the words carry the difference."""
    words = f": {decision.comment}" if decision.comment else ""
    match decision.status:
        case Status.REJECTED:
            return f"A person rejected this call{words}\n{_NOT_RUN} {_DO_NOT_REPEAT}"
        case Status.CHANGES_REQUESTED:
            return f"A person answered, changes requested{words}\n{_NOT_RUN} Make the changes and try again."
        case Status.EXPIRED:
            return f"The request for approval expired: nobody answered in time. {_NOT_RUN}"
        case Code.SPENT:
            return f"This call's one approval has been used, so it was not run again. {_DO_NOT_REPEAT}"
    return f"The call was not approved ({decision}). {_NOT_RUN}"


def _differs(value: Any, args: Mapping[str, Any], name: str) -> bool:
    return name in args and json.dumps(value, sort_keys=True) != json.dumps(args[name], sort_keys=True)
