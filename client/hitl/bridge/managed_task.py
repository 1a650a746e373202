"""The task that the bridge runs for an agent which reads the folder itself."""

from contextlib import suppress
from dataclasses import dataclass, field

from hitl._http.request_calls import nonce
from hitl._http.task_calls import Instruction, Step, TaskFields
from hitl.bridge import agent_file
from hitl.bridge.files import write_atomically
from hitl.bridge.folder import Folder
from hitl.client import Client
from hitl.decision import UNREACHABLE
from hitl.errors import Aborted, Unreachable

_STATE_FILE = "task.json"
# The server keeps at most this many unconfirmed instructions.
_MAX_UNREAD = 200
_PAUSE = Instruction("pause", "A person is being asked about this task.", "hitl")
_RESUME = Instruction("resume", "", "hitl")


@dataclass
class _SavedState:
    key: str = field(default_factory=lambda: f"bridge:{nonce()}")
    files_written: int = 0
    # The last pause or resume that was written for the agent was a pause.
    is_held: bool = False
    # The files that the agent has yet to remove, each with the number of its instruction.
    unread: dict[str, int] = field(default_factory=dict)


class ManagedTask:
    def __init__(self, client: Client, folder: Folder, title: str, fields: TaskFields) -> None:
        self._folder = folder
        self._state = folder.load_state(_STATE_FILE, lambda saved: _SavedState(**saved))
        # Save the key before creating the task, so that a crash cannot orphan the task.
        folder.save_state(_STATE_FILE, self._state)
        resumable: TaskFields = {**fields, "key": self._state.key, "outage": 0}
        self._task = client.task(title, **resumable | {"wait": False, "confirm": False})
        self._unwritten: list[Instruction] = []

    @property
    def id(self) -> str:
        return self._task.id

    def check(self) -> str:
        """Starts it if need be, and gives its policy. Raises `Aborted` if it has stopped."""
        if not self.id:
            self._task.__enter__()
            if not self._task.resumed:
                self._state.unread = {}
            self._folder.tell(f"{'resumed' if self._task.resumed else 'started'} {self.id}")
        return self._task.policy

    def relay(self) -> bool:
        """Writes the task's new instructions into files for the agent. Returns whether there were any."""
        # A poll acknowledges the instructions of the previous poll, so write those to disk first.
        self._write_unwritten()
        # Only by removing a file does the agent show that it has read it.
        unread = self._state.unread
        read = [name for name in unread if not (self._folder.instructions / name).exists()]
        for name in read:
            self._task.confirm(unread[name])
        try:
            step = self._task.poll(wait=False)
        except Aborted as stop:
            if stop.code == UNREACHABLE:
                raise Unreachable(stop.reason) from None
            raise
        # After a restart, the server sends again whatever has not been confirmed.
        written = set(unread.values())
        self._unwritten = [
            each
            for each in self._new_instructions(step)
            if each.action == "pause" or each.number not in written
        ]
        if read:
            self._state.unread = {name: number for name, number in unread.items() if name not in read}
            self._folder.save_state(_STATE_FILE, self._state)
        has_news = bool(self._unwritten)
        self._write_unwritten()
        return has_news

    def announce_stop(self, stop: Aborted) -> None:
        is_permanent = stop.code == "aborted"
        self._write(Instruction("abort" if is_permanent else "halt", stop.reason, stop.by, stop.state))
        if is_permanent:
            self._folder.save_state(_STATE_FILE, _SavedState(files_written=self._state.files_written))

    def leave(self) -> None:
        """Halts the task, which keeps its cards open and stops the server from reporting it as silent."""
        if not self.id:
            return
        with suppress(Unreachable):
            # What has not been acknowledged would be written again after a restart.
            while self.relay():
                pass
            self._task.__exit__(Aborted, Aborted("halted", "The bridge was stopped."), None)

    def _new_instructions(self, step: Step) -> list[Instruction]:
        """The instructions to write, with a pause or a resume added whenever the task's blocked state
        changes.

        The bridge cannot make the agent wait, so it has to tell it to.
        """
        news = [each for each in step.instructions if each.action != "pause"]
        if step.blocked:
            pause = next((each for each in step.instructions if each.action == "pause"), _PAUSE)
            news = [each for each in news if each.action != "resume"]
            return news if self._state.is_held else [*news, pause]
        if self._state.is_held and all(each.action != "resume" for each in news):
            return [*news, _RESUME]
        return news

    def _write_unwritten(self) -> None:
        while self._unwritten:
            self._write(self._unwritten[0])
            del self._unwritten[0]

    def _write(self, instruction: Instruction) -> None:
        state = self._state
        state.files_written += 1
        # Save the counter first, so that a crash cannot make the next file reuse this name.
        self._folder.save_state(_STATE_FILE, state)
        name = agent_file.name_of(state.files_written, instruction)
        write_atomically(self._folder.instructions / name, agent_file.text_of(instruction))
        if instruction.action in ("pause", "resume", "halt"):
            state.is_held = instruction.action == "pause"
        if instruction.number:
            state.unread = dict([*state.unread.items(), (name, instruction.number)][-_MAX_UNREAD:])
        self._folder.save_state(_STATE_FILE, state)
        self._folder.log(name, instruction.action, f"written for the agent, from {instruction.by}", "poll")
