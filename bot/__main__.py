"""The application's `hitl` command. The hook runs before any of the server's commands is imported."""

from hitl.__main__ import run_installed_hook


def main() -> None:
    run_installed_hook()
    from bot import cli

    cli.main()


if __name__ == "__main__":
    main()
