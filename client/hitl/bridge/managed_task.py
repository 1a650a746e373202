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

_MEMORY = "task.json"
# The server keeps no more for a task that does not confirm them.
_MAX_UNREAD = 200
_WAIT = Instruction("pause", "A person is being asked about this task.", "hitl")
_GO_ON = Instruction("resume", "", "hitl")


@dataclass
class _Memory:
    key: str = field(default_factory=lambda: f"bridge:{nonce()}")
    files_written: int = 0
    # The agent's last word was a pause.
    is_held: bool = False
    # The files that the agent has yet to remove, each with the number of its instruction.
    unread: dict[str, int] = field(default_factory=dict)


class OwnTask:
    def __init__(self, client: Client, folder: Folder, title: str, fields: TaskFields) -> None:
        self._folder = folder
        self._memory = folder.recall(_MEMORY, lambda saved: _Memory(**saved))
        # Saved before the task exists, so that no crash can strand one.
        folder.remember(_MEMORY, self._memory)
        resumable: TaskFields = {**fields, "key": self._memory.key, "outage": 0}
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
                self._memory.unread = {}
            self._folder.tell(f"{'resumed' if self._task.resumed else 'started'} {self.id}")
        return self._task.policy

    def relay(self) -> bool:
        """Whether anything new came."""
        # A poll acknowledges what the one before it brought, so that must be on disk first.
        self._write_unwritten()
        # Only by removing a file does the agent show that it has read it.
        unread = self._memory.unread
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
            each for each in self._news_in(step) if each.action == "pause" or each.number not in written
        ]
        if read:
            self._memory.unread = {name: number for name, number in unread.items() if name not in read}
            self._folder.remember(_MEMORY, self._memory)
        has_news = bool(self._unwritten)
        self._write_unwritten()
        return has_news

    def announce(self, stop: Aborted) -> None:
        is_for_good = stop.code == "aborted"
        self._write(Instruction("abort" if is_for_good else "halt", stop.reason, stop.by, stop.state))
        if is_for_good:
            self._folder.remember(_MEMORY, _Memory(files_written=self._memory.files_written))

    def leave(self) -> None:
        """Halts the task: its cards stay open, and nobody is asked about its silence."""
        if not self.id:
            return
        with suppress(Unreachable):
            # What has not been acknowledged would be written again after a restart.
            while self.relay():
                pass
            self._task.__exit__(Aborted, Aborted("halted", "The bridge was stopped."), None)

    def _news_in(self, step: Step) -> list[Instruction]:
        """An agent that reads files cannot be made to wait, so it is told whenever the task is held."""
        news = [each for each in step.instructions if each.action != "pause"]
        if step.blocked:
            pause = next((each for each in step.instructions if each.action == "pause"), _WAIT)
            news = [each for each in news if each.action != "resume"]
            return news if self._memory.is_held else [*news, pause]
        if self._memory.is_held and all(each.action != "resume" for each in news):
            return [*news, _GO_ON]
        return news

    def _write_unwritten(self) -> None:
        while self._unwritten:
            self._write(self._unwritten[0])
            del self._unwritten[0]

    def _write(self, instruction: Instruction) -> None:
        memory = self._memory
        memory.files_written += 1
        # Or after a crash the next file could take this one's name.
        self._folder.remember(_MEMORY, memory)
        name = agent_file.name_of(memory.files_written, instruction)
        write_atomically(self._folder.instructions / name, agent_file.text_of(instruction))
        if instruction.action in ("pause", "resume", "halt"):
            memory.is_held = instruction.action == "pause"
        if instruction.number:
            memory.unread = dict([*memory.unread.items(), (name, instruction.number)][-_MAX_UNREAD:])
        self._folder.remember(_MEMORY, memory)
        self._folder.log(name, instruction.action, f"written for the agent, from {instruction.by}", "poll")
