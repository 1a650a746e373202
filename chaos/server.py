"""The server of a chaos run: `hitl` with high rate limits, and with the bug that CHAOS_BUG names, if any."""

import os

from devserver import fast_server

if __name__ == "__main__":
    if name := os.environ.get("CHAOS_BUG"):
        from chaos.injected_bugs import BUGS

        BUGS[name].inject()
    fast_server.main()
