"""Reading YAML as people save it. The server's config and workflow files both come through here."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    """Leaves every value as text, for its reader to convert: YAML reads 1:30 as 90 and 010 as 8."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}


def read_yaml(path: Path) -> Any:
    """Raises OSError, or ValueError with one line that names the place and the fix."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    # Text copied from a web page or a chat has no-break spaces, and YAML trips on a trailing tab.
    lines = [line.rstrip() for line in text.replace("\xa0", " ").split("\n")]
    try:
        return yaml.load("\n".join(lines), _Loader) or {}
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        assert mark is not None
        raise ValueError(
            f"{path}, line {mark.line + 1}: {error.problem}{_advice(lines[mark.line])}"
        ) from None
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: {str(error).splitlines()[0]}; save it as plain UTF-8 text") from None


def _advice(line: str) -> str:
    if "\t" in line:
        return "; use spaces, not tabs"
    return '; put a word that starts with @ in quotes, as "@release"' if " @" in line or "[@" in line else ""
