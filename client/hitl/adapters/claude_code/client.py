"""A client that starts quickly, because Claude Code starts the hook anew for each tool call."""

import ssl
from contextlib import closing
from http.client import HTTP_PORT, HTTPS_PORT, HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, urlsplit

from hitl._http.blocking import BlockingClient
from hitl._http.request_calls import Fields
from hitl._http.retry import HttpCall, HttpResponse
from hitl.decision import Decision


class HookClient(BlockingClient):
    """Importing urllib3 would add a third to an allowed call's time, and such a call is the only one.

    Proxies are left to urllib3, and so are later calls over TLS, because its pool saves their handshakes.
    """

    _has_called = False

    def create(self, title: str, fields: Fields) -> Decision:
        return self._run(self._flows.create(title, **fields))

    def create_claiming(self, title: str, fields: Fields) -> Decision:
        return self._run(self._flows.create_claiming(title, fields))

    def wait(self, id: str, seconds: float) -> Decision:
        return self._run(self._flows.wait(id, seconds))

    def claim(self, id: str) -> Decision:
        return self._run(self._flows.claim(id))

    def cancel(self, id: str, reason: str) -> Decision:
        return self._run(self._flows.cancel(id, reason))

    def _send(self, step: HttpCall) -> HttpResponse:
        address = urlsplit(self.url)
        is_first, self._has_called = not self._has_called, True
        if self._proxy() or (address.scheme == "https" and not is_first):
            return super()._send(step)
        try:
            with closing(_connection(address, step.timeout)) as connection:
                connection.request(step.method, address.path + step.path, step.body, self._headers(step))
                response = connection.getresponse()
                return HttpResponse(response.status, response.read(), response.getheader("Retry-After", ""))
        except (OSError, HTTPException) as error:
            return HttpResponse(0, str(error).encode())


def _connection(address: SplitResult, timeout: float) -> HTTPConnection:
    host = address.hostname or ""
    if address.scheme == "http":
        return HTTPConnection(host, address.port or HTTP_PORT, timeout=timeout)
    # This checks the certificate and the host's name against the system's authorities, as urllib3 does.
    return HTTPSConnection(
        host, address.port or HTTPS_PORT, timeout=timeout, context=ssl.create_default_context()
    )
