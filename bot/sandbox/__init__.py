"""A strict stand-in for Slack on loopback, for the tests, the benchmarks and the demo."""

from bot.sandbox.directory import Channel, Group, User
from bot.sandbox.records import Ack, Call, Message, View
from bot.sandbox.sandbox import Sandbox

__all__ = ["Ack", "Call", "Channel", "Group", "Message", "Sandbox", "User", "View"]
