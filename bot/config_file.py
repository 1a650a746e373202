"""Reading hitl.yaml."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from bot.problem import Problem
from engine.policy import Config
from engine.validation import explain

_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    """Leaves every value as text, for the models to convert: YAML reads 1:30 as 90 and 010 as 8."""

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


def load_config(path: Path) -> Config:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise Problem(f"cannot read {path}: {error.strerror}; run `hitl init`, or set HITL_CONFIG") from None
    # Text copied from a web page or a chat has no-break spaces, and YAML trips on a trailing tab.
    lines = [line.rstrip() for line in text.replace("\xa0", " ").split("\n")]
    try:
        return Config.model_validate(yaml.load("\n".join(lines), _Loader) or {})
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        assert mark is not None
        raise Problem(f"{path}, line {mark.line + 1}: {error.problem}{_advice(lines[mark.line])}") from None
    except yaml.YAMLError as error:
        raise Problem(f"{path}: {str(error).splitlines()[0]}; save it as plain UTF-8 text") from None
    except ValidationError as error:
        raise Problem(f"{path}: {explain(error)}") from None


def _advice(line: str) -> str:
    if "\t" in line:
        return "; use spaces, not tabs"
    return '; put a group in quotes, as "@release"' if " @" in line or "[@" in line else ""
