"""How calls and events travel between the stand-in and a bot."""
