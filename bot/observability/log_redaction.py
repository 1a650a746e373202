"""Keeps secrets and callers' data out of log records.

Libraries quote their input in messages and exceptions, in too many forms to mask reliably. So a library's
message is cut off where it starts to quote, and an exception's text is kept only if it is known to quote
nothing.
"""

import logging
import os
import re
import ssl
import traceback

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from engine.content.forms import FormError
from engine.errors import Refusal
from hitl.shared.masking import mask

_OWN_PACKAGES = ("bot.", "storage.", "engine.", "blocks.")
# The messages of these exceptions quote what a caller sent.
_ERRORS_THAT_QUOTE = (Refusal, FormError)
_UNQUOTED = re.compile(r"""(?:[^\n"'`{\[<?]|\[masked]|(?<=\w\w)'(?=[st]\b)){0,300}""")
# These name only a host and what went wrong with the connection.
_NETWORK_ERRORS = (aiohttp.ClientConnectorError, ssl.SSLError)
_MAX_MESSAGE_LENGTH = 2000
_MAX_CAUSES = 10


def message_of(record: logging.LogRecord) -> str:
    if not record.name.startswith(_OWN_PACKAGES):
        return f"{_library_message(record)} ({record.filename}:{record.lineno})"
    args = record.args
    if isinstance(args, tuple):
        args = tuple(_safe_text(each) if isinstance(each, BaseException) else each for each in args)
    return mask(str(record.msg) % args if args else str(record.msg))


def _library_message(record: logging.LogRecord) -> str:
    message = record.getMessage()
    given = [record.exc_info[1] if record.exc_info else None, *(record.args or ())]
    for error in given:
        if isinstance(error, BaseException) and str(error):
            message = message.replace(str(error), _safe_text(error))
    masked = mask(message[:_MAX_MESSAGE_LENGTH])
    unquoted = _UNQUOTED.match(masked)
    assert unquoted is not None
    return masked if unquoted[0] == masked else unquoted[0] + "…"


def describe(error: BaseException) -> str:
    """Describes an exception and its causes, each with its traceback, without any unsafe text."""
    lines: list[str] = []
    errors = [error]
    for count, each in enumerate(errors):
        if count == _MAX_CAUSES:
            break
        prefix = "caused by " if count else ""
        lines.append(f"{prefix}{_type_name(each)}{_detail(each)}")
        for frame, number in traceback.walk_tb(each.__traceback__):
            lines.append(f"  at {frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
        if cause := each.__cause__ or (None if each.__suppress_context__ else each.__context__):
            errors.append(cause)
        if isinstance(each, BaseExceptionGroup):
            errors += each.exceptions
    return mask("\n".join(lines))


def _safe_text(error: BaseException) -> str:
    return str(error) if _is_safe(error) else f"{_type_name(error)}{_detail(error)}"


def _is_safe(error: BaseException) -> bool:
    return type(error).__module__.startswith((*_OWN_PACKAGES, "storage")) and not isinstance(
        error, _ERRORS_THAT_QUOTE
    )


def _type_name(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")


def _detail(error: BaseException) -> str:
    """The exception's message if that is safe to log, or else its error code if it has one."""
    if _is_safe(error) or isinstance(error, _NETWORK_ERRORS):
        return f": {error}"
    if isinstance(error, SlackApiError):
        return f": {error.response.get('error')}" if isinstance(error.response, AsyncSlackResponse) else ""
    if isinstance(error, aiohttp.ClientResponseError):
        return f": HTTP {error.status}"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f": {os.strerror(error.errno)}"
    code = error.code if isinstance(error, Refusal) else None
    code = code or getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
    return f": {code}" if code else ""
