"""`hitl deliveries`."""

import click


@click.group()
def deliveries() -> None:
    """List failed deliveries, and send them again."""
