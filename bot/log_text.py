"""What a log record may say.

Other people's code quotes its input in messages and exceptions, in more shapes than masks could know.
So only words that this project wrote are kept.
"""

import logging
import os
import re
import traceback

from engine.forms import FormError
from engine.transition import Refusal
from hitl.masking import mask

_OURS = ("bot.", "storage.", "engine.", "blocks.")
# These tell callers what was wrong with what they sent.
_QUOTING = (Refusal, FormError)
_OPENING_WORDS = re.compile(r"[A-Za-z]+(?: [a-z]+\b){1,11}")
_MOST_CAUSES = 10


def message_of(record: logging.LogRecord) -> str:
    if not record.name.startswith(_OURS):
        opening = _OPENING_WORDS.match(record.msg) if isinstance(record.msg, str) else None
        return f"{opening[0] if opening else 'a library reported'} ({record.filename}:{record.lineno})"
    args = record.args
    if isinstance(args, tuple):
        args = tuple(_name(each) if isinstance(each, BaseException) else each for each in args)
    return mask(str(record.msg) % args if args else str(record.msg))


def describe(error: BaseException) -> str:
    """It and its causes, each with where it was raised."""
    lines: list[str] = []
    waiting = [error]
    for count, each in enumerate(waiting):
        if count == _MOST_CAUSES:
            break
        lines.append(f"{'caused by ' * bool(count)}{_kind(each)}{_detail(each)}")
        for frame, number in traceback.walk_tb(each.__traceback__):
            lines.append(f"  at {frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
        if cause := each.__cause__ or (None if each.__suppress_context__ else each.__context__):
            waiting.append(cause)
        if isinstance(each, BaseExceptionGroup):
            waiting += each.exceptions
    return mask("\n".join(lines))


def _name(error: BaseException) -> str:
    return str(error) if _is_safe(error) else f"{_kind(error)}{_detail(error)}"


def _is_safe(error: BaseException) -> bool:
    return type(error).__module__.startswith((*_OURS, "storage")) and not isinstance(error, _QUOTING)


def _kind(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")


def _detail(error: BaseException) -> str:
    """A code says why without quoting anything."""
    if _is_safe(error):
        return f": {error}"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f": {os.strerror(error.errno)}"
    code = error.code if isinstance(error, Refusal) else None
    code = code or getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
    return f": {code}" if code else ""
