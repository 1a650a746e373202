"""A client that starts quickly, because Claude Code starts the hook anew for each tool call."""

from contextlib import closing
from http.client import HTTP_PORT, HTTPConnection, HTTPException
from urllib.parse import urlsplit

from hitl._http.blocking import BlockingClient
from hitl._http.request_calls import Fields
from hitl._http.retry import HttpCall, HttpResponse
from hitl.decision import Decision


class HookClient(BlockingClient):
    """Importing urllib3 takes a quarter of an allowed call's time, so plain HTTP does without it.

    TLS and proxies are left to urllib3, whose pool saves a handshake for each call.
    """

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
        if address.scheme != "http" or self._proxy():
            return super()._send(step)
        host, port = address.hostname or "", address.port or HTTP_PORT
        try:
            with closing(HTTPConnection(host, port, timeout=step.timeout)) as connection:
                connection.request(step.method, address.path + step.path, step.body, self._headers(step))
                response = connection.getresponse()
                return HttpResponse(response.status, response.read(), response.getheader("Retry-After", ""))
        except (OSError, HTTPException) as error:
            return HttpResponse(0, str(error).encode())
