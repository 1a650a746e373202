"""Ask a person before you act.

if hitl.ask("Refund order 42?", args={"amount": 80}):
    refund(42)
"""

from typing import TYPE_CHECKING, Any, Unpack

from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import HitlError, NotApproved, Refused, Unreachable
from hitl.flows import Fields
from hitl.gating import gate
from hitl.vocabulary import Status

if TYPE_CHECKING:
    from hitl.async_client import AsyncClient

__version__ = "0.1.0"
__all__ = [
    "AsyncClient",
    "Client",
    "Decision",
    "Fields",
    "HitlError",
    "NotApproved",
    "Refused",
    "Status",
    "Unreachable",
    "ask",
    "check",
    "gate",
]


def ask(title: str, **fields: Unpack[Fields]) -> Decision:
    """Asks the server at HITL_URL, waits and spends the approval. True means: go ahead, once."""
    with Client() as client:
        return client.ask(title, **fields)


def check(title: str, **fields: Unpack[Fields]) -> Decision:
    """As `ask`, but only if the `facts` fire a trigger. If none does, it is true at once."""
    with Client() as client:
        return client.check(title, **fields)


def __getattr__(name: str) -> Any:
    # aiohttp takes longer to import than all the rest, so only its users pay for it.
    if name == "AsyncClient":
        from hitl.async_client import AsyncClient

        return AsyncClient
    raise AttributeError(f"module 'hitl' has no attribute {name!r}")
