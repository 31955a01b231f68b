"""Gives asyncio a loop that needs no threads, signals or pair of sockets."""

from __future__ import annotations

import asyncio
import socket
from asyncio.selector_events import BaseSelectorEventLoop

from .missing import NO_PROCESSES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext
    from types import ModuleType


class Loop(BaseSelectorEventLoop):
    """Waits in select. The host does TLS, and the loop stands still during a handshake."""

    def _make_self_pipe(self) -> None:
        """Do nothing: no thread or signal could want to wake the loop."""

    _close_self_pipe = _write_to_self = _make_self_pipe

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """Do nothing: it has no threads to wait for."""

    def add_signal_handler(self, *args: object) -> None:
        raise NotImplementedError("a job gets no signals in wasched")

    async def _make_subprocess_transport(self, *args: object, **options: object) -> None:
        raise OSError(NO_PROCESSES)

    async def getaddrinfo(self, host: str, port: int, **hints: int) -> object:  # type: ignore[override]
        return socket.getaddrinfo(host, port)

    def _make_ssl_transport(
        self,
        rawsock: socket.socket,
        protocol: asyncio.BaseProtocol,
        sslcontext: SSLContext,
        waiter: asyncio.Future[None] | None = None,
        *,
        server_hostname: str | None = None,
        ssl_handshake_timeout: float | None = None,
        **options: object,
    ) -> object:
        secure = sslcontext._secure(rawsock, server_hostname, ssl_handshake_timeout or 60)
        return self._make_socket_transport(rawsock, protocol, waiter, extra=secure)  # type: ignore[attr-defined]

    async def start_tls(  # type: ignore[override]
        self,
        transport: asyncio.Transport,
        protocol: asyncio.BaseProtocol,
        sslcontext: SSLContext,
        *,
        server_hostname: str | None = None,
        ssl_handshake_timeout: float | None = None,
        **options: object,
    ) -> asyncio.Transport:
        while transport.get_write_buffer_size():
            await asyncio.sleep(0.001)
        rawsock = transport.get_extra_info("socket")._sock
        secure = sslcontext._secure(rawsock, server_hostname, ssl_handshake_timeout or 60)
        transport._extra.update(secure)  # type: ignore[attr-defined]
        transport.set_protocol(protocol)
        return transport


def mend(module: ModuleType) -> None:
    module.DefaultEventLoopPolicy._loop_factory = Loop
    vars(module)["SelectorEventLoop"] = Loop
