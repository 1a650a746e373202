"""The `gate` decorator."""

import dataclasses
import functools
import inspect
import math
import re
import string
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast, overload

from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import HitlError, NotApproved
from hitl.flows import Fields

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient

F = TypeVar("F", bound=Callable[..., Any])


@overload
def gate(title: F, /) -> F: ...
@overload
def gate(
    title: str | None = None, *, client: "Client | AsyncClient | None" = None, **fields: Unpack[Fields]
) -> Callable[[F], F]: ...
def gate(title: Any = None, *, client: Any = None, **fields: Unpack[Fields]) -> Any:
    """Runs the function only once a person approves the call; otherwise raises `NotApproved`.

    The card shows the call's arguments. `title` and `key` can name them, as in `"refund:{order}"`.
    """
    if callable(title):
        return gate()(title)
    if "args" in fields:
        raise TypeError("gate shows the call's own arguments, so it takes no `args`")

    def decorate(function: F) -> F:
        if inspect.isasyncgenfunction(function):
            raise TypeError("gate cannot wrap an async generator; gate the coroutine that consumes it")
        for template in (title, fields.get("key")):
            _check_template(template or "", function)
        is_async = inspect.iscoroutinefunction(function)
        if client is not None and isinstance(client, Client) == is_async:
            raise TypeError("gate needs an AsyncClient for an async function, and a Client for any other")

        @functools.wraps(function)
        def gated(*args: Any, **kwargs: Any) -> Any:
            call = _GatedCall(function, args, kwargs, title, fields)
            with nullcontext(client) if client else Client() as asker:
                id = call.permit(asker.ask(call.title, **call.fields))
                try:
                    return call.finished(function(*call.bound.args, **call.bound.kwargs))
                except BaseException as error:
                    call.raised(error)
                    raise
                finally:
                    with suppress(HitlError):
                        asker.result(id, *call.result)

        @functools.wraps(function)
        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            from hitl.async_client import AsyncClient

            call = _GatedCall(function, args, kwargs, title, fields)
            async with nullcontext(client) if client else AsyncClient() as asker:
                id = call.permit(await asker.ask(call.title, **call.fields))
                try:
                    return call.finished(await function(*call.bound.args, **call.bound.kwargs))
                except BaseException as error:
                    call.raised(error)
                    raise
                finally:
                    with suppress(HitlError):
                        await asker.result(id, *call.result)

        return cast(F, gated_async if is_async else gated)

    return decorate


def _check_template(template: str, function: Callable[..., Any]) -> None:
    for _, name, _, _ in string.Formatter().parse(template):
        if name is not None and re.split(r"[.\[]", name)[0] not in inspect.signature(function).parameters:
            raise TypeError(
                f"gate: {{{name}}} is not an argument of the function; write a literal brace twice"
            )


class _GatedCall:
    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        title: str | None,
        fields: Fields,
    ) -> None:
        self.bound = inspect.signature(function).bind(*args, **kwargs)
        self.bound.apply_defaults()
        self.arguments = self.bound.arguments
        self.name = getattr(function, "__name__", type(function).__name__)
        self.title = title.format_map(self.arguments) if title else f"Run {self.name}?"
        self.fields = fields.copy()
        self.fields["args"] = self.shown = self._picture()
        for name in fields.get("editable") or ():
            if name in self.shown and repr(self.shown[name]) != repr(self.arguments[name]):
                raise TypeError(f"gate: {name} cannot be editable, as it is not plain JSON data")
        if key := fields.get("key"):
            self.fields["key"] = key.format_map(self.arguments)
        self.result = ("", False)

    def permit(self, decision: Decision) -> str:
        if not decision:
            raise NotApproved(decision)
        # The function gets the original objects, which other code may have changed during the wait.
        if self._picture() != self.shown:
            raise NotApproved(decision.failed("stale", "the arguments changed after they were shown"))
        self.arguments.update({name: decision.args[name] for name in self.fields.get("editable") or ()})
        return decision.id

    def _picture(self) -> dict[str, Any]:
        # A method's own object is mostly machinery, which changes during a wait.
        return {name: _shown(value, name not in ("self", "cls")) for name, value in self.arguments.items()}

    def finished(self, value: Any) -> Any:
        self.result = (f"{self.name} finished.", True)
        return value

    def raised(self, error: BaseException) -> None:
        # The message may hold data that the channel should not see.
        self.result = (f"{self.name} raised {type(error).__name__}.", False)


def _shown(value: Any, open_objects: bool) -> Any:
    """A JSON picture of any value. Plain objects are opened one level deep."""
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        if all(type(key) is str for key in value):
            return {key: _shown(item, open_objects) for key, item in value.items()}
        return [[_shown(key, open_objects), _shown(item, open_objects)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_shown(item, open_objects) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_shown(item, open_objects) for item in value), key=repr)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            field.name: _shown(getattr(value, field.name), open_objects)
            for field in dataclasses.fields(value)
            if field.repr
        }
    text = repr(value)
    if text != object.__repr__(value):
        return text
    # The default repr says nothing of which object it is, and its address differs at every retry.
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())] if open_objects else []
    public = {name: _shown(getattr(value, name, None), False) for name in names if not name.startswith("_")}
    return {f"<{type(value).__name__}>": public} if public else f"<{type(value).__name__}>"
