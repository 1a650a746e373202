"""The path that a file tool is given."""

from typing import Any

from engine.content.tools import PATH_ARGS


def path_of(tool: str, args: dict[str, Any]) -> str | None:
    """None for a path that the tool may read otherwise than the system does, as it does `~` and `link/..`."""
    path = args.get(PATH_ARGS[tool])
    if tool in ("Glob", "Grep") and path in (None, ""):
        return "."
    if not isinstance(path, str) or not path or path != path.strip() or path.startswith("~"):
        return None
    return None if "\\" in path or ".." in path.split("/") else path
