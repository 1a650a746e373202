"""Forwards people's instruction files to the task."""

import hashlib
import json
from pathlib import Path

from hitl.bridge import instruction_file
from hitl.bridge.agent_file import is_for_the_agent
from hitl.bridge.files import FileVersion, UnusableFile, Watcher, read_text_file, version_of
from hitl.bridge.folder import Folder
from hitl.client import Client
from hitl.errors import Refused
from hitl.shared.constants import Code


class Forwarder:
    def __init__(self, client: Client, folder: Folder) -> None:
        self._client = client
        self._folder = folder
        # Notepad appends .txt, and Windows hides the extension.
        self._watcher = Watcher(folder.instructions, ".md", ".md.txt")

    def poll(self, task_id: str) -> None:
        for path, version in self._watcher.poll():
            if is_for_the_agent(path):
                continue
            try:
                self._forward(task_id, path, version)
            except (UnusableFile, OSError) as problem:
                self._watcher.ignore_until_changed(path)
                self._folder.report(path, problem)

    def _forward(self, task_id: str, path: Path, version: FileVersion) -> None:
        content = read_text_file(path, instruction_file.MAX_CHARACTERS)
        if version_of(path) != version:
            return
        instruction = instruction_file.parse(path.name, content, self._folder.templates)
        # The call id depends only on the file, so sending it again after a crash has no second effect.
        call = hashlib.sha256(json.dumps([path.name, version.modified, content]).encode()).hexdigest()
        try:
            task = self._client.steer(
                task_id,
                instruction.action,
                instruction.text,
                instruction.rollback,
                file=path.name,
                call_id=call,
            )
        except Refused as refusal:
            # These errors are not about this file, and every other file would get them too.
            if refusal.code in (Code.UNAUTHENTICATED, Code.NOT_FOUND):
                raise
            self._folder.log(path.name, instruction.action, f"refused: {refusal.message}")
        else:
            self._folder.log(path.name, instruction.action, _effect_of(instruction), task["last_checkpoint"])
        # If the file has changed meanwhile, leave it in place, so that the new text is sent too.
        if version_of(path) == version:
            try:
                self._folder.move_to_processed(path)
            except OSError as error:
                raise UnusableFile(f"was sent, and cannot be moved: {error.strerror}") from None


def _effect_of(instruction: instruction_file.ParsedInstruction) -> str:
    if instruction.action == "approve":
        return "approved nothing; the approvers are reminded of any open cards"
    if instruction.rollback:
        return "queued for the task, with rollback"
    return "queued for the task"
