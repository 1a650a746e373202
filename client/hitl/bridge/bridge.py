"""The bridge's polling step: instruction files, then the task, then the queue of requests."""

from contextlib import suppress
from pathlib import Path

from hitl.bridge import templates
from hitl.bridge.attached_task import AttachedTask
from hitl.bridge.folder import Folder
from hitl.bridge.instructions import Forwarder
from hitl.bridge.managed_task import ManagedTask
from hitl.bridge.queue import Queue, TaskRef
from hitl.client import Client
from hitl.errors import Aborted, Unreachable


class Bridge:
    def __init__(self, client: Client, folder: Folder, task: ManagedTask | AttachedTask, queue: Path) -> None:
        self._folder = folder
        self._task = task
        self._forwarder = Forwarder(client, folder)
        self._queue = Queue(client, folder, (folder.root / queue).resolve())
        self._last_error_type: type[Exception] | None = None
        templates.write_missing(folder.templates)

    def poll(self) -> None:
        """Raises `Aborted` once the task has stopped and the agent has been told."""
        try:
            self._poll_everything()
        except (Unreachable, OSError) as error:
            if self._last_error_type is not type(error):
                self._folder.tell(f"{error}; still trying")
            self._last_error_type = type(error)
        except Aborted as stop:
            self._handle_stop(stop)
            raise
        else:
            if self._last_error_type:
                self._folder.tell("working again")
            self._last_error_type = None

    def close(self) -> None:
        if isinstance(self._task, ManagedTask):
            try:
                self._task.leave()
            except Aborted as stop:
                self._handle_stop(stop)
                raise

    def _poll_everything(self) -> None:
        task = self._task
        policy = task.check()
        self._forwarder.poll(task.id)
        # Relay first, so that an error in the queue cannot keep a pause or an abort from the agent.
        if isinstance(task, ManagedTask):
            task.relay()
        self._queue.poll(TaskRef(task.id, policy))

    def _handle_stop(self, stop: Aborted) -> None:
        # Another bridge has taken over the task, and now writes to the agent.
        if stop.code == "replaced":
            return
        try:
            # Write back the last decisions, such as the expiry that stopped the task. Any that fail are
            # written at the next start.
            with suppress(Unreachable, OSError):
                # The watcher reports a file only once two polls have seen it unchanged.
                self._queue.poll(None)
                self._queue.poll(None)
        finally:
            if isinstance(self._task, ManagedTask):
                self._task.announce_stop(stop)
