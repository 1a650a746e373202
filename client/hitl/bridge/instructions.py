"""From people's files to the task."""

import hashlib
import json
from pathlib import Path

from hitl.bridge import instruction_file
from hitl.bridge.agent_file import is_for_the_agent
from hitl.bridge.files import Unusable, Version, Watcher, read_whole, version_of
from hitl.bridge.folder import Folder
from hitl.client import Client
from hitl.errors import Refused
from hitl.shared.constants import Code


class Forwarder:
    def __init__(self, client: Client, folder: Folder) -> None:
        self._client = client
        self._folder = folder
        # Notepad adds its own ending, and Windows hides it.
        self._watcher = Watcher(folder.instructions, ".md", ".md.txt")

    def look(self, task_id: str) -> None:
        for path, version in self._watcher.look():
            if is_for_the_agent(path):
                continue
            try:
                self._forward(task_id, path, version)
            except (Unusable, OSError) as problem:
                self._watcher.set_aside(path)
                self._folder.report(path, problem)

    def _forward(self, task_id: str, path: Path, version: Version) -> None:
        content = read_whole(path, instruction_file.MAX_CHARACTERS)
        if version_of(path) != version:
            return
        order = instruction_file.parse(path.name, content, self._folder.templates)
        # The same after a crash, so that a file which was sent and not yet moved counts once.
        call = hashlib.sha256(json.dumps([path.name, version.modified, content]).encode()).hexdigest()
        try:
            task = self._client.steer(
                task_id, order.action, order.text, order.rollback, file=path.name, call_id=call
            )
        except Refused as refusal:
            # These are about the bridge, and every file would meet the same.
            if refusal.code in (Code.UNAUTHENTICATED, Code.NOT_FOUND):
                raise
            self._folder.log(path.name, order.action, f"refused: {refusal.message}")
        else:
            self._folder.log(path.name, order.action, _effect_of(order), task["last_checkpoint"])
        # Words that were added meanwhile have not been sent.
        if version_of(path) == version:
            try:
                self._folder.move_to_processed(path)
            except OSError as error:
                raise Unusable(f"was sent, and cannot be moved: {error.strerror}") from None


def _effect_of(order: instruction_file.Order) -> str:
    if order.action == "approve":
        return "approved nothing; the approvers are reminded of any open cards"
    return "queued for the task" + ", with rollback" * order.rollback
