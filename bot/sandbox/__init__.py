"""A strict stand-in for Slack on loopback, for the tests, the benchmarks and the demo."""

from bot.sandbox.directory import Channel, Group, User
from bot.sandbox.records import Ack, Call, Message, Tap, View
from bot.sandbox.sandbox import Sandbox
from bot.sandbox.wire import Impossible

__all__ = ["Ack", "Call", "Channel", "Group", "Impossible", "Message", "Sandbox", "Tap", "User", "View"]
