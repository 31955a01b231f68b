"""Calls to the host. Package bridge lists its functions."""

from __future__ import annotations

import errno
from os import writev

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Argument = int | bytes | bytearray | memoryview

NOT_FOUND, DENIED, INVALID, LIMIT, IO, AGAIN = range(-1, -7, -1)

_ROOT = 3
_result = memoryview(bytearray(24)).cast("q")
_room = memoryview(bytearray(16 << 10))


def call(name: bytes, *args: Argument) -> int:
    """Call a function, and return its number."""
    writev(_ROOT, [_result, name, *[b"%d" % a if isinstance(a, int) else a for a in args]])
    return _result[0]


def ask(name: bytes, *args: Argument) -> bytes | int:
    """Call a function that takes a buffer last, and return its answer or else its error."""
    room = _room
    while (length := call(name, *args, room)) > len(room):
        room = memoryview(bytearray(length))
    return length if length < 0 else bytes(room[:length])


def answer(name: bytes, *args: Argument) -> bytes:
    """Like ask, for a function that has no error."""
    found = ask(name, *args)
    return b"" if isinstance(found, int) else found


def network_error(code: int) -> OSError:
    """Return the exception that a socket would raise for the host's last failure."""
    text = answer(b"http_error").decode(errors="replace")
    if "x509:" in text or "tls:" in text:
        import ssl

        if "x509:" in text:
            advice = "wasched always checks it: name its authority in SSL_CERT_FILE where wasched runs"
            return ssl.SSLCertVerificationError(1, f"{text} ({advice})")
        return ssl.SSLError(1, text)
    if ": lookup " in text:
        import socket

        return socket.gaierror(socket.EAI_NONAME, text)
    if "connection refused" in text:
        return OSError(errno.ECONNREFUSED, text)
    if "connection reset" in text or text.endswith("EOF"):
        return OSError(errno.ECONNABORTED, text)
    return OSError({DENIED: errno.EACCES, INVALID: errno.EINVAL}.get(code, errno.EIO), text)


def network(name: bytes, *args: Argument) -> int:
    """Call a function of the network, and raise any error but AGAIN."""
    result = call(name, *args)
    if result < 0 and result != AGAIN:
        raise network_error(result)
    return result


def wait(wanted: Sequence[tuple[int, bool]], timeout: float | None) -> set[int]:
    """Wait for descriptors of the host, each to be written or else read. Return the indexes of those that are ready."""
    from _struct import pack

    asked = [pack("<QQI28x", i, 2 if write else 1, fd) for i, (fd, write) in enumerate(wanted)]
    if timeout is not None or not asked:
        nanoseconds = int(min(max(1e9 if timeout is None else timeout, 0), 1e9) * 1e9)
        asked.append(pack("<QQQQ16x", len(wanted), 0, 1, nanoseconds))
    events = memoryview(bytearray(32 * len(asked))).cast("Q")
    count = call(b"poll_oneoff", b"".join(asked), events, len(asked))
    return set(events[: 4 * count : 4]) - {len(wanted)}
