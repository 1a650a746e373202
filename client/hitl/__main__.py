"""The client's `hitl` command. Claude Code starts it for every tool call, so it imports nothing ahead."""

import gc
import sys


def run_installed_hook() -> None:
    """Runs the hook and exits, if the arguments are such as `--print-config` writes."""
    if sys.argv[1:2] != ["hook"]:
        return
    # Imports make many objects and little garbage, so collections, also at exit, would only cost time.
    gc.set_threshold(100_000)
    from hitl.adapters.claude_code.command_line import read_arguments
    from hitl.adapters.claude_code.hook import Hook

    if options := read_arguments(sys.argv[1:]):
        Hook(options.event, options.host_timeout).ask(options.settings, options.token_file)
        gc.freeze()
        sys.exit(0)


def main() -> None:
    run_installed_hook()
    from hitl import cli

    cli.main(prog_name="hitl")


if __name__ == "__main__":
    main()
