"""An instruction as the agent reads it."""

import json
import re
from pathlib import Path

from hitl._http.task_calls import Instruction

_NAME = re.compile(r"hitl-[0-9]{8}-[\w-]+\.md")


def is_for_the_agent(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def name_of(number: int, instruction: Instruction) -> str:
    action = re.sub(r"[^\w-]", "_", instruction.action)
    return f"hitl-{number:08}-{action}.md"


def text_of(instruction: Instruction) -> str:
    head = [f"Action: {instruction.action}", f"From: {instruction.by}"]
    if instruction.state is not None:
        head.append(f"Roll back to: {json.dumps(instruction.state)}")
    # Quote the person's text, so that it cannot be mistaken for a header line.
    words = [f"> {line}".rstrip() for line in instruction.text.splitlines()]
    return "\n".join([*head, "", *words]).rstrip() + "\n"
