"""A client that starts quickly, because Claude Code starts the hook anew for each tool call."""

from contextlib import closing
from http.client import HTTP_PORT, HTTPConnection, HTTPException
from urllib.parse import urlsplit

from hitl._http.retry import HttpCall, HttpResponse
from hitl.client import Client


class HookClient(Client):
    """Importing urllib3 takes a quarter of an allowed call's time, so plain HTTP does without it.

    TLS and proxies are left to urllib3, whose pool saves a handshake for each call.
    """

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
