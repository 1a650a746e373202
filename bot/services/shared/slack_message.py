"""A message that somebody wrote in Slack, as the services take it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SlackMessage:
    """A person's message. Without `thread_ts` it was written in a DM, outside any thread."""

    user: str
    text: str
    channel: str
    thread_ts: str | None
    ts: str
    edited_at: float = 0
    aside: bool = False

    @property
    def written_at(self) -> float:
        return self.edited_at or float(self.ts)

    @property
    def is_deleted(self) -> bool:
        return bool(self.edited_at) and not self.text
