"""A message that somebody wrote in Slack, as the services take it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SlackMessage:
    """A person's message. With no `thread_ts` it is a loose message in a DM."""

    user: str
    text: str
    channel: str
    thread_ts: str | None
    ts: str
    edited_at: float = 0
    aside: bool = False

    @property
    def is_deleted(self) -> bool:
        return bool(self.edited_at) and not self.text
