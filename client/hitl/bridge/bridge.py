"""One look at everything, in an order that loses nothing."""

from contextlib import suppress
from pathlib import Path

from hitl.bridge import templates
from hitl.bridge.attached_task import AgentsTask
from hitl.bridge.folder import Folder
from hitl.bridge.instructions import Forwarder
from hitl.bridge.managed_task import OwnTask
from hitl.bridge.queue import Asker, Queue
from hitl.client import Client
from hitl.errors import Aborted, Unreachable


class Bridge:
    def __init__(self, client: Client, folder: Folder, task: OwnTask | AgentsTask, queue: Path) -> None:
        self._folder = folder
        self._task = task
        self._forwarder = Forwarder(client, folder)
        self._queue = Queue(client, folder, (folder.root / queue).resolve())
        self._trouble: type[Exception] | None = None
        templates.write_missing(folder.templates)

    def look(self) -> None:
        """Raises `Aborted` once the task has stopped and the agent has been told."""
        try:
            self._exchange()
        except (Unreachable, OSError) as error:
            if self._trouble is not type(error):
                self._folder.tell(f"{error}; still trying")
            self._trouble = type(error)
        except Aborted as stop:
            self._wind_up(stop)
            raise
        else:
            if self._trouble:
                self._folder.tell("working again")
            self._trouble = None

    def close(self) -> None:
        if isinstance(self._task, OwnTask):
            try:
                self._task.leave()
            except Aborted as stop:
                self._wind_up(stop)
                raise

    def _exchange(self) -> None:
        task = self._task
        policy = task.check()
        self._forwarder.look(task.id)
        # Before the queue, so that no trouble there keeps a pause or an abort from the agent.
        if isinstance(task, OwnTask):
            task.relay()
        self._queue.look(Asker(task.id, policy))

    def _wind_up(self, stop: Aborted) -> None:
        # The bridge that took over speaks to the agent now.
        if stop.code == "replaced":
            return
        try:
            # An expired request may be why it stopped. What cannot be written now is at the next start.
            with suppress(Unreachable, OSError):
                # A file is read at its second look.
                self._queue.look(None)
                self._queue.look(None)
        finally:
            if isinstance(self._task, OwnTask):
                self._task.announce(stop)
