"""Ask a person before you act.

if hitl.ask("Refund order 42?", args={"amount": 80}):
    refund(42)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from hitl._gate.decorator import gate
from hitl._http.request_calls import Fields
from hitl._http.task_calls import Instruction, Step, TaskFields
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import Aborted, BadWebhook, HitlError, NotApproved, Refused, Unreachable
from hitl.questions import Question
from hitl.shared.constants import Status
from hitl.tasks import AsyncTask, Task

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient
    from hitl.webhooks import verify_webhook

__version__ = "0.3.0"
__all__ = [
    "Aborted",
    "AsyncClient",
    "AsyncTask",
    "BadWebhook",
    "Client",
    "Decision",
    "Fields",
    "HitlError",
    "Instruction",
    "NotApproved",
    "Question",
    "Refused",
    "Status",
    "Step",
    "Task",
    "Unreachable",
    "ask",
    "check",
    "gate",
    "task",
    "verify_webhook",
]


def ask(title: str, *, claim: bool = True, **fields: Unpack[Fields]) -> Decision:
    """Asks the server at HITL_URL, waits and spends the approval. True means: go ahead, once.

    With `claim=False` it spends nothing, and true means: pass `id` to the service that redeems it.
    """
    with Client() as client:
        return client.ask(title, claim=claim, **fields)


def check(title: str, **fields: Unpack[Fields]) -> Decision:
    """As `ask`, but only if the `facts` fire a trigger. If none does, it is true at once."""
    with Client() as client:
        return client.check(title, **fields)


@contextmanager
def task(title: str, **fields: Unpack[TaskFields]) -> Iterator[Task]:
    """A task that the server watches and that people can steer. See `Task`."""
    with Client() as client, client.task(title, **fields) as running:
        yield running


def __getattr__(name: str) -> Any:
    # These are imported on first use, because aiohttp takes longer to import than the rest of hitl.
    if name == "AsyncClient":
        from hitl.async_client import AsyncClient

        return AsyncClient
    if name == "verify_webhook":
        from hitl.webhooks import verify_webhook

        return verify_webhook
    raise AttributeError(f"module 'hitl' has no attribute {name!r}")
