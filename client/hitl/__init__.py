"""Ask a person before you act.

if hitl.ask("Refund order 42?", args={"amount": 80}):
    refund(42)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitl._gate.decorator import gate
    from hitl._http.request_calls import Fields
    from hitl._http.task_calls import Instruction, Step
    from hitl._shortcuts import ask, check, task
    from hitl.async_client import AsyncClient
    from hitl.client import Client
    from hitl.decision import Decision
    from hitl.errors import Aborted, BadWebhook, HitlError, NotApproved, Refused, Unreachable
    from hitl.questions import Question
    from hitl.shared.constants import Status
    from hitl.tasks import AsyncTask, Task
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
# Each is imported on first use, because the hook starts for every tool call and needs few of them.
_NAMES_BY_MODULE = {
    "_gate.decorator": ("gate",),
    "_http.request_calls": ("Fields",),
    "_http.task_calls": ("Instruction", "Step"),
    "_shortcuts": ("ask", "check", "task"),
    "async_client": ("AsyncClient",),
    "client": ("Client",),
    "decision": ("Decision",),
    "errors": ("Aborted", "BadWebhook", "HitlError", "NotApproved", "Refused", "Unreachable"),
    "questions": ("Question",),
    "shared.constants": ("Status",),
    "tasks": ("AsyncTask", "Task"),
    "webhooks": ("verify_webhook",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            globals()[name] = getattr(import_module(f"hitl.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'hitl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
