"""`hitl` with Slack's limits a thousand times as wide, so that a server can post thousands of cards."""

import os
from functools import partial
from unittest.mock import patch

from bot import server
from bot.cli import main
from bot.slack.client.rate_limiter import SlackRateLimiter

if __name__ == "__main__":
    patch.object(server, "running", partial(server.running, rate_limiter=SlackRateLimiter(1000))).start()
    if planted := os.environ.get("CHAOS_PLANT"):
        from chaos.injected_bugs import PLANTS

        PLANTS[planted].sow()
    main()
