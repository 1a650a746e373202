"""Where the dashboard shows things, for the links to it."""

from engine.tasks.model import PREFIX as TASK


def path_of(id: str) -> str:
    return f"/dashboard/{'tasks' if id.startswith(TASK) else 'requests'}/{id}"
