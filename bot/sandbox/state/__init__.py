"""The stand-in's state: people, channels, messages and views."""
