"""A strict stand-in for Slack on loopback, for the tests, the benchmarks and the demo."""

from bot.sandbox.errors_and_limits import Impossible
from bot.sandbox.sandbox import Sandbox
from bot.sandbox.state.directory import Channel, Group, User
from bot.sandbox.state.records import Ack, Call, Message, Tap, View

__all__ = ["Ack", "Call", "Channel", "Group", "Impossible", "Message", "Sandbox", "Tap", "User", "View"]
