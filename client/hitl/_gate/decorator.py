"""The `gate` decorator."""

import functools
import hashlib
import inspect
import json
import re
import string
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast, overload

from hitl._gate.argument_snapshot import Snapshot, Unreadable, decimal_as_number, without_indexes
from hitl._gate.option_types import check_options
from hitl._http.request_calls import Fields
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import HitlError, NotApproved
from hitl.shared.actions import tool_name
from hitl.shared.constants import Code

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient

F = TypeVar("F", bound=Callable[..., Any])


@overload
def gate(title: F, /) -> F: ...
@overload
def gate(
    title: str | None = None,
    *,
    client: "Client | AsyncClient | None" = None,
    ignore: Collection[str] = (),
    **fields: Unpack[Fields],
) -> Callable[[F], F]: ...
def gate(
    title: Any = None, *, client: Any = None, ignore: Collection[str] = (), **fields: Unpack[Fields]
) -> Any:
    """Runs the function only once the call is approved; otherwise raises `NotApproved`.

    The card shows the call's arguments. `title` and `key` can name them, as in `"refund:{order}"`.
    Rules know the call by the function's name, or by `tool` if that is given.
    `ignore` names arguments, or parts such as `self.db`, that are neither shown nor checked for changes.
    """
    if callable(title):
        return gate(client=client, ignore=ignore, **fields)(title)
    if "args" in fields:
        raise TypeError("gate shows the call's own arguments, so it takes no `args`")
    check_options({"title": title, "ignore": ignore, **fields})

    def decorate(function: F) -> F:
        # The object of a bound method and the values in a partial are arguments too. Gating the function
        # underneath shows and checks them like any other.
        if isinstance(function, MethodType):
            return cast(F, MethodType(decorate(cast(F, function.__func__)), function.__self__))
        if isinstance(function, functools.partial):
            inner = decorate(cast(F, function.func))
            return cast(F, functools.partial(inner, *function.args, **function.keywords))
        if inspect.isasyncgenfunction(function):
            raise TypeError("gate cannot wrap an async generator; gate the coroutine that consumes it")
        for template in (title, fields.get("key")):
            _check_template(template or "", function)
        _check_ignored(ignore, function)
        is_async = inspect.iscoroutinefunction(function)
        if client is not None and isinstance(client, Client) == is_async:
            raise TypeError("gate needs an AsyncClient for an async function, and a Client for any other")

        @functools.wraps(function)
        def gated(*args: Any, **kwargs: Any) -> Any:
            call = _GatedCall(function, args, kwargs, title, ignore, fields)
            with nullcontext(client) if client else Client() as active_client:
                decision = active_client.ask(call.title, **call.fields)
                if not decision:
                    raise NotApproved(decision)
                try:
                    call.prepare(decision)
                    return call.finished(function(*call.bound.args, **call.bound.kwargs))
                except BaseException as error:
                    call.raised(error)
                    raise
                finally:
                    with suppress(HitlError):
                        active_client.result(decision.id, *call.result)

        @functools.wraps(function)
        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            from hitl.async_client import AsyncClient

            call = _GatedCall(function, args, kwargs, title, ignore, fields)
            async with nullcontext(client) if client else AsyncClient() as active_client:
                decision = await active_client.ask(call.title, **call.fields)
                if not decision:
                    raise NotApproved(decision)
                try:
                    call.prepare(decision)
                    return call.finished(await function(*call.bound.args, **call.bound.kwargs))
                except BaseException as error:
                    call.raised(error)
                    raise
                finally:
                    with suppress(HitlError):
                        await active_client.result(decision.id, *call.result)

        return cast(F, gated_async if is_async else gated)

    return decorate


def _check_template(template: str, function: Callable[..., Any]) -> None:
    for _, name, _, _ in string.Formatter().parse(template):
        if name is not None and re.split(r"[.\[]", name)[0] not in inspect.signature(function).parameters:
            raise TypeError(
                f"gate: {{{name}}} is not an argument of the function; write a literal brace twice"
            )


def _check_ignored(ignore: Collection[str], function: Callable[..., Any]) -> None:
    for path in ignore:
        if path.partition(".")[0] not in inspect.signature(function).parameters:
            raise TypeError(f"gate: ignore names {path}, which is not an argument of the function")


class _GatedCall:
    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        title: str | None,
        ignore: Collection[str],
        fields: Fields,
    ) -> None:
        self.bound = inspect.signature(function).bind(*args, **kwargs)
        self.bound.apply_defaults()
        self.arguments = self.bound.arguments
        self.name = getattr(function, "__name__", type(function).__name__)
        self._title_template = title
        self._ignore = ignore
        self.title = self._title()
        try:
            self._snapshot = Snapshot(self.arguments, ignore)
        except Unreadable as error:
            raise TypeError(
                f"gate cannot show the call to {self.name}: {error}. Pass plain data, or if the action does "
                f"not depend on it, add ignore=[{_suggested_path(error.path)!r}]"
            ) from None
        self.fields = fields.copy()
        self.fields["tool"] = tool_name(fields.get("tool") or self.name)
        self.fields["args"] = shown = self._snapshot.shown
        for name in fields.get("editable") or ():
            is_decimal = decimal_as_number(self.arguments.get(name)) is not None
            if name in shown and not is_decimal and repr(shown[name]) != repr(self.arguments[name]):
                raise TypeError(f"gate: {name} cannot be editable, as it is not plain JSON data")
        if key := fields.get("key"):
            self.fields["key"] = key.format_map(self.arguments)
            if self._snapshot.private:
                # Otherwise a call that differs only in private state could use this call's approval.
                state = hashlib.sha256(json.dumps(self._snapshot.private).encode()).hexdigest()
                self.fields["metadata"] = {**(fields.get("metadata") or {}), "hitl_private_state": state}
        self.result = ("", False)

    def _title(self) -> str:
        return (
            self._title_template.format_map(self.arguments) if self._title_template else f"Run {self.name}?"
        )

    def prepare(self, decision: Decision) -> None:
        """Applies the edits. Raises `NotApproved` if other code changed an argument during the wait."""
        try:
            changed = Snapshot(self.arguments, self._ignore).difference_from(self._snapshot)
        except Unreadable as error:
            changed = error.path
        # The title may name a part of an ignored argument.
        if not changed and self._title() != self.title:
            changed = "the title"
        if changed:
            problem = f"the arguments changed after they were shown ({changed})"
            self.result = (f"{self.name} was not run: {problem}.", False)
            raise NotApproved(decision.failed(Code.STALE, problem))
        for name in self.fields.get("editable") or ():
            given, approved = self.arguments[name], decision.args[name]
            if (number := decimal_as_number(given)) is None:
                self.arguments[name] = approved
            elif approved != number:
                self.arguments[name] = type(given)(repr(approved))

    def finished(self, value: Any) -> Any:
        self.result = (f"{self.name} finished.", True)
        return value

    def raised(self, error: BaseException) -> None:
        if not self.result[0]:
            # The message may hold data that the channel should not see.
            self.result = (f"{self.name} raised {type(error).__name__}.", False)


def _suggested_path(path: str) -> str:
    """Shortens a path to two parts for the `ignore` hint. Deeper parts are usually library internals."""
    return ".".join(without_indexes(path).split(".")[:2])
