"""The `hitl` command of the application: the client's commands, and the server's.

The server's modules are imported inside its commands, so that `hitl ask` starts as quickly as the client's.
"""

import atexit
import gc
import sys

import hitl.cli
from bot.cli import audit, db, deliveries, insights, reload, serve, token
from bot.cli.policy.commands import policy
from bot.errors import OperatorError
from hitl.cli.exit_codes import USAGE
from hitl.cli.output import tell
from storage import DatabaseError


def main() -> None:
    # The server's libraries create many long-lived objects and little garbage. With the default threshold,
    # collections while they are imported and at exit would take a third of a command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for command in (
        *serve.COMMANDS,
        reload.reload,
        policy,
        insights.insights,
        token.token,
        audit.audit,
        db.db,
        deliveries.deliveries,
    ):
        hitl.cli.main.add_command(command)
    try:
        hitl.cli.main(prog_name="hitl")
    except OperatorError as error:
        for each in error.problems:
            tell(each)
        sys.exit(USAGE)
    except DatabaseError as problem:
        tell(str(problem))
        sys.exit(USAGE)
