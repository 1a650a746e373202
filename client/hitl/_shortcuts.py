"""`hitl.ask`, `hitl.check` and `hitl.task`, which each make a client of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from hitl._http.request_calls import Fields
from hitl._http.task_calls import TaskFields
from hitl.client import Client
from hitl.decision import Decision
from hitl.tasks import Task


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
