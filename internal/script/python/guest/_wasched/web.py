"""Makes requests of the host out of the HTTP/1.1 that a client writes to a socket."""

from __future__ import annotations

import errno
import time

from . import host
from .run import on_success
from .sockets import await_fd, blocked

MAX_HEAD = 128 << 10
# These are between the client and this module.
OWN_HEADERS = (b"connection", b"transfer-encoding", b"expect")

# By each address that was connected to: its first link, or None once any has carried a request.
_idle: dict[tuple[str, int], Exchange | None] = {}


def refuse_probes() -> None:
    """Fail a run that has only connected, as to see whether a port is open. It was told yes, unseen."""
    for link in _idle.values():
        if link:
            raise link.not_http("connecting alone tells nothing, since ")


on_success.append(refuse_probes)


class Exchange:
    """A link that carries one request and its response, and then closes. The host keeps the real connection."""

    def __init__(self, name: str, port: int) -> None:
        name = name if name.isascii() else name.encode("idna").decode()
        self.name, self.port, self.scheme = f"[{name}]" if ":" in name else name, port, "http"
        self.handle = self.fd = -1
        self.written = b""  # and not yet understood
        self.left = 0  # bytes of the body, or of its chunk
        self.chunked = self.sent = self.answered = self.framed = self.ended = False
        self.method, self.response = b"", b""  # what the client has yet to read
        self.waited = 0.0
        for scheme in "https", "http":
            if (handle := host.call(b"http_open", b"GET", f"{scheme}://{self.name}:{port}".encode(), b"")) != host.DENIED:
                host.call(b"http_close", handle)
                _idle.setdefault((self.name, port), self)
                return
        raise self.refusal()

    def refusal(self) -> PermissionError:
        address = f"{self.name}:{self.port}"
        entry = {443: f'"{self.name}"', 80: f'"http://{self.name}"'}.get(self.port)
        entry = entry or f'"tcp://{address}" for a socket, "{address}" for HTTPS or "http://{address}" for HTTP'
        return PermissionError(errno.EACCES, f"{address} is not granted: add to the job's hosts {entry}")

    def not_http(self, preface: str = "") -> PermissionError:
        address, _idle[self.name, self.port] = f"{self.name}:{self.port}", None
        return PermissionError(errno.EACCES, f'{preface}{address} is granted only for HTTP: add "tcp://{address}" to the job\'s hosts')

    def waits_on(self, write: bool) -> int | bool:
        if write or self.response or self.ended:
            return True
        return self.fd if self.sent else False

    def finish(self, timeout: float | None) -> None:
        """Do nothing: the host connects when it has a request."""

    def start_tls(self, authorities: list[str | bytes], timeout: float | None) -> None:
        self.scheme = "https"

    def send(self, data: memoryview, timeout: float | None) -> int:
        rest, _idle[self.name, self.port] = data, None
        if self.written or self.handle < 0:
            rest, self.written = memoryview(self.written + data), b""
        while rest and not self.sent:
            if self.left:
                taken = self._write(rest[: self.left], timeout or None)
                self.left -= taken
            elif not (taken := self._open(rest) if self.handle < 0 else self._next_chunk(rest)):
                self.written = bytes(rest)
                break
            rest = rest[taken:]
            if not self.left and not self.chunked:
                self._start(timeout)
        return len(data)

    def _open(self, data: memoryview) -> int:
        """Open the request if its head is whole, and return the length of that."""
        head, whole, _ = bytes(data[:MAX_HEAD]).partition(b"\r\n\r\n")
        first, *lines = head.split(b"\r\n")
        words = first.split(b" ")
        if not words[0].isupper() or len(head) == MAX_HEAD or (lines and (len(words) != 3 or not words[1].startswith(b"/"))):
            raise self.not_http()
        if not whole:
            return 0
        self.method, headers, own_names = words[0], [], (self.name.lower(), f"{self.name.lower()}:{self.port}")
        for line in lines:
            name, _, value = line.lower().partition(b":")
            self.chunked |= name == b"transfer-encoding"
            if name == b"content-length":
                self.left = int(value)
            if name not in OWN_HEADERS and (name != b"host" or value.strip().decode("latin-1") not in own_names):
                headers.append(line)
        url = f"{self.scheme}://{self.name}:{self.port}".encode() + words[1]
        self.handle = host.network(b"http_open", self.method, url, b"\n".join(headers))
        host.network(b"http_no_redirect", self.handle)  # clients follow them by themselves
        self.fd = host.network(b"http_nonblock", self.handle)
        return len(head) + len(whole)

    def _next_chunk(self, data: memoryview) -> int:
        """Read the line that begins a chunk if that is whole, and return its length."""
        start = bytes(data[:1024])
        line, whole, rest = start.removeprefix(b"\r\n").partition(b"\r\n")
        if not whole:
            return 0
        self.left = int(line.partition(b";")[0], 16)
        self.chunked = self.left > 0
        return len(start) - len(rest)

    def _write(self, data: memoryview, timeout: float | None) -> int:
        while (taken := host.network(b"http_write", self.handle, data)) == host.AGAIN:
            await_fd(self.fd, True, timeout)
        return taken

    def _start(self, timeout: float | None) -> None:
        """Send the request. Clients expect to hear now, and not from a read, that the server cannot be reached."""
        self.sent, began = True, time.monotonic()
        if not self._answer() and timeout != 0:
            if host.wait([(self.fd, False)], timeout):
                self._answer()
            else:
                self.waited = time.monotonic() - began

    def _answer(self) -> bool:
        """Take the response's head, if it has come."""
        status = host.network(b"http_send", self.handle)
        if status == host.AGAIN:
            return False
        lines = host.answer(b"http_headers", self.handle).split(b"\n")
        names = [line.partition(b":")[0].lower() for line in lines]
        lines = [line for line, name in zip(lines, names, strict=True) if line and name not in OWN_HEADERS]
        self.answered, self.ended = True, self.method == b"HEAD" or status in (204, 304)
        self.framed = not self.ended and b"content-length" not in names
        if self.framed:
            lines.append(b"Transfer-Encoding: chunked")
        first = b"HTTP/1.1 %d %b" % (status, host.answer(b"status_text", status))
        self.response = b"\r\n".join([first, *lines, b"Connection: close", b"", b""])
        return True

    def _read(self) -> bool:
        """Take more of the response's body, if there is any yet."""
        room = memoryview(bytearray(32 << 10))
        length = host.network(b"http_read", self.handle, room)
        if length == host.AGAIN:
            return False
        self.response, self.ended = bytes(room[:length]), length == 0
        if self.framed:
            self.response = b"%x\r\n%b\r\n" % (length, self.response)
        return True

    def receive(self, room: memoryview, peek: bool, timeout: float | None) -> int:
        if not self.sent:
            raise blocked() if timeout == 0 else self.not_http()
        while not (self.response or self.ended or (self._read() if self.answered else self._answer())):
            await_fd(self.fd, False, timeout and max(timeout - self.waited, 1e-9))
        length, self.waited = min(len(room), len(self.response)), 0
        room[:length] = self.response[:length]
        if not peek:
            self.response = self.response[length:]
        return length

    def shutdown(self, how: int) -> None:
        """Do nothing: a request says by itself where it ends."""

    def close(self) -> None:
        if self.handle >= 0:
            host.call(b"http_close", self.handle)
            host.call(b"fd_close", self.fd)
