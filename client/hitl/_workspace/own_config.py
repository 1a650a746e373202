"""Finds the parts of a hitl server's config that cannot be told by their names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

_POLICY_FOLDER = re.compile(r"""\bpolicy_folder["']?:\s*+(?:"([^"\n]++)"|'([^'\n]++)'|([^\s,}#]++))""")
_MAX_CHARACTERS = 1_000_000


def configures_hitl(real: str, root: str) -> bool:
    """Whether it is `HITL_CONFIG`, or is in the `policy_folder` of that or of a `hitl.yaml` above it."""
    for config in _configs(real, root):
        if os.path.realpath(config).lower() == real.lower():
            return True
        if not os.path.isfile(config):
            continue
        with suppress(OSError, ValueError), open(config, errors="replace") as file:
            for found in _POLICY_FOLDER.findall(file.read(_MAX_CHARACTERS)):
                folder = os.path.realpath(os.path.join(os.path.dirname(config), "".join(found)))
                if os.path.dirname(real).lower() == folder.lower():
                    return True
    return False


def _configs(real: str, root: str) -> Iterator[str]:
    if named := os.environ.get("HITL_CONFIG"):
        yield os.path.join(root, named)
    while (real := os.path.dirname(real)).startswith(root):
        yield os.path.join(real, "hitl.yaml")
