"""An agent's folder with a bridge on it, which looks when told to."""

import asyncio
import json
from pathlib import Path

import hitl
from hitl.bridge.attached_task import AttachedTask
from hitl.bridge.bridge import Bridge
from hitl.bridge.folder import Folder
from hitl.bridge.managed_task import ManagedTask

REQUEST = {
    "request_id": "r-1",
    "task_id": "publish-notes",
    "reason": "requires_human",
    "status": "PENDING",
    "context_summary": "Publish the notes for 2.4",
    "options": ["APPROVE", "REJECT"],
    "resolution": None,
    "ours": {"café": 1},
}


class Desk:
    def __init__(self, world):
        self.world = world
        self.root = world.folder / "agent"
        self.queue = self.root / ".ai-sdd/state/hil"
        self.queue.mkdir(parents=True)
        self.client = hitl.Client(world.url, world.token, patience=0.05)
        self.told = []
        self.open()

    def open(self, task_id=None):
        """As a new process would, with nothing but what is on disk."""
        self.folder = Folder(self.root, self.told.append)
        self.task = (
            AttachedTask(self.client, task_id)
            if task_id
            else ManagedTask(self.client, self.folder, "Agent", {})
        )
        self.bridge = Bridge(self.client, self.folder, self.task, self.queue)

    async def look(self, times=2):
        for _ in range(times):
            await asyncio.to_thread(self.bridge.poll)
        if self.world.server:
            await self.world.settle()

    async def steer(self, user, action, text=""):
        await self.world.command(user, f"{action} {self.task.id} {text}")
        await self.world.settle()

    def instruct(self, name, text):
        (self.folder.instructions / name).write_text(text)

    def waiting(self):
        return sorted(each.name for each in self.folder.instructions.iterdir())

    def processed(self):
        return sorted(each.name for each in self.folder.processed.iterdir())

    def for_agent(self):
        return [Path(name).stem.split("-", 2)[2] for name in self.waiting() if name.startswith("hitl-")]

    def last_for_agent(self):
        return max(self.folder.instructions.glob("hitl-*")).read_text()

    def log(self):
        text = (self.root / ".human/instructions.log").read_text()
        return [line.split("\t") for line in text.splitlines()]

    def times_told(self, words):
        return sum(words in each for each in self.told)

    def enqueue(self, name="r-1.json", **changes):
        (self.queue / name).write_text(json.dumps(REQUEST | changes))

    async def ask(self, **changes):
        self.enqueue(**changes)
        await self.look(3)
        return self.world.cards()[-1]

    def record(self):
        return json.loads((self.queue / "r-1.json").read_text())

    def outcome(self):
        return self.record()["status"], self.record()["resolution"]
