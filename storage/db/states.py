"""Requests and tasks to and from the JSON in their `state` columns. Each adapter is slow to build."""

from pydantic import TypeAdapter

from engine.requests.model import Request
from engine.tasks.model import Task

REQUEST_STATE = TypeAdapter(Request)
TASK_STATE = TypeAdapter(Task)
