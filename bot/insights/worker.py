"""The process in which the server has insights worked out. See `bot.insights.runner`.

It reads a pickled job. It writes a line for each percentage, then an empty line, then the pickled result.
"""

import os
import pickle
import sys

from bot.insights.computation import compute
from storage.db.database import Database


def main() -> None:
    url, config, now, since = pickle.load(sys.stdin.buffer)
    database = Database(url, create=False, migrate=False)
    # Opening takes the write lock for a moment, which a process of low priority could hold for long.
    if sys.platform != "win32":
        os.nice(19)
    out = sys.stdout.buffer

    def report(percent: int) -> None:
        # If the server has been killed, this write fails, and ends the process.
        out.write(b"%d\n" % percent)
        out.flush()

    insights = compute(database, config, now, since, on_progress=report)
    out.write(b"\n" + pickle.dumps(insights))


if __name__ == "__main__":
    main()
