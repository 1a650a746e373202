"""Turns the server's webhook into a signal: `python -m hitl.adapters.temporal_receiver`.

It needs no hitl token, and passes on nothing but a request's id.
"""

import logging
import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import click
from aiohttp import web

import hitl
from hitl.adapters.core import needs_extra
from hitl.adapters.temporal import ADDRESS, SIGNAL
from hitl.shared.constants import MAX_CALL_BYTES
from hitl.webhooks import keys_in

with needs_extra("temporal"):
    from temporalio.client import Client
    from temporalio.envconfig import ClientConfig
    from temporalio.service import RPCError, RPCStatusCode

log = logging.getLogger("hitl")
_SIGNAL_TIMEOUT = timedelta(seconds=5)
# The workflow has closed, or the metadata names none. Sending it again would not help.
_PERMANENT_FAILURES = (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT)


async def signal_workflow(client: Client, event: Mapping[str, Any]) -> None:
    """Takes what `hitl.verify_webhook` returns. Raises RPCError if the webhook should be sent again."""
    match event:
        case {"type": "request.ended", "data": {"id": str(id), "metadata": dict(metadata)}}:
            address = metadata.get(ADDRESS)
        case _:
            return
    match address:
        case {"namespace": client.namespace, "workflow_id": str(workflow_id)}:
            try:
                # No run id: the wait may have passed to a later run.
                await client.get_workflow_handle(workflow_id).signal(SIGNAL, id, rpc_timeout=_SIGNAL_TIMEOUT)
            except RPCError as error:
                if error.status not in _PERMANENT_FAILURES:
                    raise


def receiver(client: Client, secret: str) -> web.Application:
    """Takes webhooks at any path."""

    async def receive(call: web.Request) -> web.Response:
        try:
            await signal_workflow(client, hitl.verify_webhook(await call.read(), call.headers, secret))
        except hitl.HitlError as error:
            log.warning("refused a webhook: %s", error)
            return web.Response(status=401, text=error.message)
        except (RPCError, RuntimeError) as error:  # A lazy client that cannot connect raises RuntimeError.
            log.warning("could not signal a workflow: %s", error)
            return web.Response(status=503, text="Temporal did not take the signal")
        return web.Response(status=204)

    # A webhook carries the caller's metadata, which may be most of a call.
    app = web.Application(client_max_size=2 * MAX_CALL_BYTES)
    app.router.add_post("/{path:.*}", receive)
    return app


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8471, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--secret-env", default="WEBHOOK_SECRET", show_default=True, help="The variable that holds the secret."
)
def main(host: str, port: int, secret_env: str) -> None:
    """Signal workflows when their requests end. Reads TEMPORAL_ADDRESS and Temporal's other settings."""
    try:
        keys_in(secret := os.environ.get(secret_env, ""))
    except ValueError as error:
        raise click.UsageError(f"{secret_env}, the secret of the policy's webhook, {error}") from None

    async def connected() -> web.Application:
        settings = ClientConfig.load_client_connect_config()
        settings.setdefault("target_host", "localhost:7233")
        try:
            return receiver(await Client.connect(**settings), secret)
        except RuntimeError as error:
            where = settings["target_host"]
            raise click.ClickException(f"no Temporal at {where}; check TEMPORAL_ADDRESS ({error})") from None

    try:
        web.run_app(connected(), host=host, port=port, print=lambda text: click.echo(text, err=True))
    except OSError as error:
        raise click.ClickException(f"cannot listen on {host}:{port} ({error.strerror})") from None


if __name__ == "__main__":
    main()
