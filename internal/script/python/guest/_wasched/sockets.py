"""Stands in for the C half of socket and select.

A socket's link is a connection of the host's if its address is granted as tcp://. Otherwise it
takes HTTP and makes requests of it (see web), so that any client works on an HTTP grant.
"""

from __future__ import annotations

import _socket
import errno
import os
import time

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType

    from _typeshed import FileDescriptorLike, ReadableBuffer, WriteableBuffer

    from .web import Exchange

    Address = tuple[str, int]

NO_UDP = "wasched has only TCP sockets, and no UDP"
SO_ERROR = 4
FIRST_FILENO = 1000  # above those of files, which the C library numbers by itself


def blocked() -> BlockingIOError:
    return BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))


def await_fd(fd: int, write: bool, timeout: float | None) -> None:
    """Wait as a socket with that timeout does."""
    if not host.wait([(fd, write)], timeout):
        raise blocked() if timeout == 0 else TimeoutError("timed out")


class Connection:
    """A link over TCP."""

    def __init__(self, fd: int) -> None:
        self.fd = fd

    def waits_on(self, write: bool) -> int | bool:
        """Return the descriptor to wait for, or else whether the link is ready."""
        return self.fd

    def finish(self, timeout: float | None) -> None:
        await_fd(self.fd, True, timeout)
        host.network(b"tcp_finish", self.fd)

    def start_tls(self, authorities: list[str | bytes], timeout: float | None) -> None:
        """Authorities are files or PEM; with none, they are the machine's."""
        if authorities:
            host.network(b"tls_trust", self.fd, b"\n".join(map(read_pem, authorities)))
        host.network(b"tls_begin", self.fd)
        self.finish(timeout or None)

    def send(self, data: memoryview, timeout: float | None) -> int:
        return self._transfer(b"fd_write", True, timeout, data)

    def receive(self, room: memoryview, peek: bool, timeout: float | None) -> int:
        return self._transfer(b"sock_recv", False, timeout, room, int(peek))

    def _transfer(self, function: bytes, write: bool, timeout: float | None, *args: host.Argument) -> int:
        while (moved := host.call(function, self.fd, *args)) == -errno.EAGAIN:
            await_fd(self.fd, write, timeout)
        if moved < 0:
            raise OSError(-moved, os.strerror(-moved))
        return moved

    def shutdown(self, how: int) -> None:
        host.call(b"sock_shutdown", self.fd, how)

    def close(self) -> None:
        host.call(b"fd_close", self.fd)


def read_pem(authority: str | bytes) -> bytes:
    if isinstance(authority, bytes):
        return authority
    with open(authority, "rb") as file:
        return file.read()


def dial(name: str, port: int) -> Connection | Exchange:
    fd = host.call(b"tcp_begin", name.encode("ascii" if name.isascii() else "idna"), port)
    if fd == host.DENIED:
        from .web import Exchange

        return Exchange(name, port)
    if fd < 0:
        raise host.network_error(fd)
    return Connection(fd)


class Endpoint:
    """What a socket's number stands for. It passes from one object to another by detach."""

    def __init__(self) -> None:
        self.link: Connection | Exchange | None = None
        self.peer: Address = ("", 0)


endpoints: dict[int, Endpoint] = {}


class socket:
    """The base of socket.socket."""

    __slots__ = ("_family", "_fileno", "_timeout")
    type, proto = _socket.SOCK_STREAM, 0

    def __init__(self, family: int = _socket.AF_INET, type: int = _socket.SOCK_STREAM, proto: int = 0, fileno: int | None = None) -> None:
        self._family, self._fileno, self._timeout = max(family, _socket.AF_INET), -1, _socket.getdefaulttimeout()
        if type not in (-1, _socket.SOCK_STREAM):
            raise OSError(errno.EPROTONOSUPPORT, NO_UDP)
        if fileno is None:
            fileno = max(endpoints, default=FIRST_FILENO) + 1
            endpoints[fileno] = Endpoint()
        self._fileno = fileno

    @property
    def family(self) -> int:
        return self._family

    @property
    def timeout(self) -> float | None:
        return self._timeout

    def _endpoint(self) -> Endpoint:
        if self._fileno not in endpoints:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        return endpoints[self._fileno]

    def _link(self) -> Connection | Exchange:
        if link := self._endpoint().link:
            return link
        raise OSError(errno.ENOTCONN, os.strerror(errno.ENOTCONN))

    def connect(self, address: Address, /) -> None:
        endpoint = self._endpoint()
        if endpoint.link:
            raise OSError(errno.EISCONN, os.strerror(errno.EISCONN))
        endpoint.link, endpoint.peer = dial(address[0] or "localhost", address[1]), address[:2]
        try:
            endpoint.link.finish(self._timeout)
        except BlockingIOError:
            raise BlockingIOError(errno.EINPROGRESS, os.strerror(errno.EINPROGRESS)) from None

    def connect_ex(self, address: Address, /) -> int:
        try:
            self.connect(address)
        except PermissionError:  # which says nothing about the server
            raise
        except OSError as error:
            return error.errno or errno.ETIMEDOUT
        return 0

    def send(self, data: ReadableBuffer, flags: int = 0, /) -> int:
        return self._link().send(memoryview(data).cast("B"), self._timeout)

    def sendall(self, data: ReadableBuffer, flags: int = 0, /) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            rest = rest[self._link().send(rest, self._timeout) :]

    def recv_into(self, buffer: WriteableBuffer, nbytes: int = 0, flags: int = 0) -> int:
        room, link = memoryview(buffer).cast("B")[: nbytes or None], self._link()
        filled = got = link.receive(room, bool(flags & _socket.MSG_PEEK), self._timeout) if room else 0
        while flags == _socket.MSG_WAITALL and got and filled < len(room):
            filled += (got := link.receive(room[filled:], False, self._timeout))
        return filled

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        room = memoryview(bytearray(size if flags else min(size, 1 << 16)))
        return bytes(room[: socket.recv_into(self, room, 0, flags)])

    def shutdown(self, how: int, /) -> None:
        self._link().shutdown(how)

    def close(self) -> None:
        endpoint = endpoints.pop(socket.detach(self), None)
        if endpoint and endpoint.link:
            endpoint.link.close()

    def __del__(self) -> None:
        if hasattr(self, "_fileno"):
            socket.close(self)

    def detach(self) -> int:
        fileno, self._fileno = self._fileno, -1
        return fileno

    def fileno(self) -> int:
        return self._fileno

    def settimeout(self, timeout: float | None, /) -> None:
        if timeout is not None and timeout < 0:
            raise ValueError("Timeout value out of range")
        self._timeout = None if timeout is None else float(timeout)

    def gettimeout(self) -> float | None:
        return self._timeout

    def setblocking(self, blocking: bool, /) -> None:
        self._timeout = None if blocking else 0.0

    def getblocking(self) -> bool:
        return self._timeout != 0

    def getpeername(self) -> Address:
        self._link()
        return self._endpoint().peer

    def getsockname(self) -> Address:
        return ("0.0.0.0", 0)

    def setsockopt(self, *args: object) -> None:
        """Do nothing: the host sets the options."""

    def getsockopt(self, level: int, option: int, /) -> int:
        if (level, option) == (_socket.SOL_SOCKET, SO_ERROR) and (link := self._endpoint().link):
            link.finish(None)  # its error says more than a number could
        return self.type if (level, option) == (_socket.SOL_SOCKET, _socket.SO_TYPE) else 0

    def bind(self, *args: object) -> None:
        raise OSError(errno.EOPNOTSUPP, "a job cannot bind or listen in wasched")

    listen = _accept = bind


def getaddrinfo(name: str | bytes | None, port: str | bytes | int | None, *hints: int) -> list[tuple[int, int, int, str, Address]]:
    """Answer with the name itself. The host resolves it when it is dialled, since it is the name that is granted."""
    if hints[1:2] and hints[1] not in (0, _socket.SOCK_STREAM):
        raise OSError(errno.EPROTONOSUPPORT, NO_UDP)
    number = int(port or 0) if not isinstance(port, str) or port.isdigit() else {"http": 80, "https": 443}.get(port)
    if number is None:
        raise _socket.gaierror(_socket.EAI_SERVICE, f"give the port as a number, and not as {port!r}")
    return [(_socket.AF_INET, _socket.SOCK_STREAM, _socket.IPPROTO_TCP, "", (os.fsdecode(name or "localhost"), number))]


def gethostname() -> str:
    return "localhost"


def no_resolver(name: str, /) -> str:
    raise _socket.gaierror(_socket.EAI_FAIL, "a job cannot look up names in wasched: connect by the name")


def mend_socket(module: ModuleType) -> None:
    names = vars(module)
    names.update(socket=socket, SocketType=socket, getaddrinfo=getaddrinfo, gethostname=gethostname)
    names.update(gethostbyname=no_resolver, gethostbyname_ex=no_resolver, gethostbyaddr=no_resolver)
    names.update(SO_ERROR=SO_ERROR, SO_REUSEADDR=2, SO_SNDBUF=7, SO_RCVBUF=8, SO_KEEPALIVE=9, SO_LINGER=13)


def select(
    readers: Iterable[FileDescriptorLike], writers: Iterable[FileDescriptorLike], _: object, timeout: float | None = None, /
) -> tuple[list[FileDescriptorLike], list[FileDescriptorLike], list[FileDescriptorLike]]:
    """Wait for sockets. Anything else is always ready, as files are."""
    asked = [(item, write) for write, items in ((False, readers), (True, writers)) for item in items]
    deadline = None if timeout is None else time.monotonic() + timeout
    while True:
        states: list[int | bool] = []
        for item, write in asked:
            endpoint = endpoints.get(item if isinstance(item, int) else item.fileno())
            states.append(endpoint.link.waits_on(write) if endpoint and endpoint.link else True)
        waiting = [i for i, state in enumerate(states) if not isinstance(state, bool)]
        ready = {i for i, state in enumerate(states) if state is True}
        left = 0 if ready else None if deadline is None else deadline - time.monotonic()
        ready.update(waiting[i] for i in host.wait([(states[i], asked[i][1]) for i in waiting], left))
        if ready or left is not None:
            found = [asked[i] for i in sorted(ready)]
            return [item for item, write in found if not write], [item for item, write in found if write], []


def mend_select(module: ModuleType) -> None:
    """Leave select as the only way to wait, which is what selectors and asyncio then use."""
    vars(module).pop("poll", None)
    vars(module)["select"] = staticmethod(select)  # as a class's attribute, it must not become a method
