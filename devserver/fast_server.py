"""`hitl` with Slack's rate limits a thousand times as high, so that a server can post thousands of cards."""

from functools import partial
from unittest.mock import patch

from bot import cli, server
from bot.slack.client.rate_limiter import SlackRateLimiter


def main() -> None:
    with patch.object(server, "running", partial(server.running, rate_limiter=SlackRateLimiter(1000))):
        cli.main()


if __name__ == "__main__":
    main()
