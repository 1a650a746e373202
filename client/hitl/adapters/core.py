"""What every adapter shares: building the request, claiming the approval, and the text for the model."""

import copy
import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from hitl._gate.option_types import check_options
from hitl._http.encoding import Duration
from hitl._http.request_calls import Fields
from hitl.decision import UNREACHABLE, Decision
from hitl.errors import HitlError, Refused
from hitl.shared.actions import tool_name
from hitl.shared.constants import Code, Status

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient
    from hitl.client import Client

_MAX_EDITABLE = 20
_MAX_NAME_IN_TITLE = 200
_NOT_RUN = "The tool was not run."
_DO_NOT_REPEAT = "Do not ask for the same call again."


class Settings(TypedDict, total=False):
    """What a user can set on any adapter."""

    # Which tools need approval: their names, or a function of name and arguments. The default is all.
    # A call skips approval only if the function returns exactly False.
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
        # A dataclass is truthy by default, so `if verdict:` would treat a refusal as an approval.
        return self.allowed


class Approvals:
    """Asks about tool calls. A failure to get a decision is returned as a refusal, and is not raised."""

    def __init__(self, framework: str, **settings: Unpack[Settings]) -> None:
        if unknown := settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"unknown settings: {', '.join(sorted(unknown))}")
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
        # The function gets a copy, so that it cannot change what the card shows.
        return tools(name, copy.deepcopy(args)) is not False

    def check_names(self, known: Collection[str]) -> None:
        """Raises ValueError for a misspelt name, which would leave its tool to run unasked."""
        tools = self.settings.get("tools")
        if tools is not None and not callable(tools) and (unknown := set(tools) - set(known)):
            raise ValueError(
                f"tools: the agent has no {', '.join(sorted(unknown))}; it has {', '.join(sorted(known))}"
            )

    def question(self, call: ToolCall) -> tuple[str, Fields]:
        """Builds the request for a call. Its key is deterministic, so a replayed step finds it again."""
        settings, editable = self.settings, self.settings.get("editable", False)
        names = [name for name, value in call.args.items() if value is not None and name.strip()]
        editable_names = [name for name in names if editable is True or name in (editable or ())]
        # A long name moves to the details whole, because the server would not recognise half a secret.
        fits = len(call.name) <= _MAX_NAME_IN_TITLE
        return f"Run {call.name if fits else 'this tool'}?", {
            "details": None if fits else call.name,
            "tool": tool_name(call.name),
            "args": call.args,
            "key": f"{self._framework}:{digest([call.scope, call.id, call.name, call.args])}",
            "workflow_id": identifier(call.scope),
            "packet_id": identifier(call.id),
            "editable": editable_names[:_MAX_EDITABLE],
            "policy": settings.get("policy"),
            "timeout": settings.get("timeout"),
            "requested_by": settings.get("requested_by"),
        }

    def client(self) -> "Client":
        from hitl.client import Client

        return Client(self.settings.get("url"), self.settings.get("token"))

    def async_client(self) -> "AsyncClient":
        from hitl.async_client import AsyncClient

        return AsyncClient(self.settings.get("url"), self.settings.get("token"))

    def post(self, calls: Iterable[ToolCall]) -> None:
        """Creates the requests without waiting. Errors are ignored, because `decide` will report them."""
        with suppress(HitlError), self.client() as active_client:
            for title, fields in map(self.question, calls):
                with suppress(Refused):
                    active_client.create(title, **fields)

    async def post_async(self, calls: Iterable[ToolCall]) -> None:
        with suppress(HitlError):
            async with self.async_client() as active_client:
                for title, fields in map(self.question, calls):
                    with suppress(Refused):
                        await active_client.create(title, **fields)

    def decide(self, call: ToolCall, client: "Client | None" = None) -> Verdict:
        """Asks, waits and claims."""
        try:
            title, fields = self.question(call)
            with nullcontext(client) if client else self.client() as active_client:
                return verdict(call, active_client.ask(title, **fields))
        except HitlError as error:
            return verdict(call, failure(error))

    async def decide_async(self, call: ToolCall) -> Verdict:
        try:
            title, fields = self.question(call)
            async with self.async_client() as active_client:
                return verdict(call, await active_client.ask(title, **fields))
        except HitlError as error:
            return verdict(call, failure(error))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps an adapter's imports, so that a missing framework gives an error that names the extra."""
    try:
        yield
    except ImportError as error:
        advice = f'this adapter needs the {extra} extra: pip install "./client[{extra}]" ({error})'
        raise ImportError(advice, name=error.name) from None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:40]


def identifier(text: str) -> str | None:
    """Returns the text if it is a valid identifier for the server, and otherwise its hash."""
    return (text if len(text) <= 200 and text.isprintable() else digest(text)) or None


def failure(error: HitlError) -> Decision:
    # The error code comes from the network and could be "approved", so it is not used as the status.
    return Decision(UNREACHABLE, error=error.message)


def verdict(call: ToolCall, decision: Decision) -> Verdict:
    if not (decision and decision.claimed):
        return Verdict(False, call.args, refusal_text(decision), decision)
    changed = {name: value for name, value in decision.args.items() if _differs(value, call.args, name)}
    if not changed:
        return Verdict(True, call.args, "", decision)
    edits = json.dumps(changed, ensure_ascii=False)
    notice = f"A person edited the arguments before approving. The tool ran with {edits}."
    return Verdict(True, {**call.args, **changed}, notice, decision)


def refusal_text(decision: Decision) -> str:
    """Explains a refusal to the model. Frameworks know only yes and no, so the text gives the reason."""
    words = f": {decision.comment}" if decision.comment else ""
    match decision.status:
        case Status.REJECTED if decision.decider:
            reason = f": {decision.explanation}" if decision.explanation else "."
            return f"This call was denied by {decision.decider}{reason}\n{_NOT_RUN} {_DO_NOT_REPEAT}"
        case Status.REJECTED if decision.source in (None, "person"):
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
