"""Stands in for the standard module of this name. The host does the TLS.

It always checks the server's certificate against the name that was dialled, whatever verify_mode
and check_hostname say. It takes a context's own authorities for a socket, and not for an HTTP grant.
"""

from __future__ import annotations

import enum
import errno
import os
import socket
from collections import namedtuple

from _wasched import sockets

# Libraries warn of, or refuse, anything that is not a recent OpenSSL.
OPENSSL_VERSION, OPENSSL_VERSION_INFO, OPENSSL_VERSION_NUMBER = "OpenSSL 3.0.0 (wasched)", (3, 0, 0, 0, 0), 0x30000000
HAS_SNI = HAS_ECDH = HAS_TLSv1_2 = HAS_TLSv1_3 = HAS_NEVER_CHECK_COMMON_NAME = True
HAS_ALPN = HAS_NPN = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = False

PROTOCOL_SSLv23 = PROTOCOL_TLS = 2
PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 3, 4, 5, 16, 17
OP_ALL = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TLSv1 = OP_NO_TLSv1_1 = OP_NO_TLSv1_2 = OP_NO_TLSv1_3 = 0
OP_NO_COMPRESSION = OP_NO_TICKET = OP_NO_RENEGOTIATION = OP_LEGACY_SERVER_CONNECT = 0
VERIFY_DEFAULT = VERIFY_X509_STRICT = VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_TRUSTED_FIRST = 0
SSL_ERROR_SSL, SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE, SSL_ERROR_EOF = 1, 2, 3, 8

MACHINE_AUTHORITIES = "/etc/ssl/cert.pem"

VerifyMode = enum.IntEnum("VerifyMode", "CERT_NONE CERT_OPTIONAL CERT_REQUIRED", start=0)
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode
Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
Options = VerifyFlags = int
DefaultVerifyPaths = namedtuple("DefaultVerifyPaths", "cafile capath openssl_cafile_env openssl_cafile openssl_capath_env openssl_capath")


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED, MAXIMUM_SUPPORTED = -2, -1
    SSLv3, TLSv1, TLSv1_1, TLSv1_2, TLSv1_3 = range(768, 773)


class SSLError(OSError):
    library = reason = None

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class SSLCertVerificationError(SSLError, ValueError):
    reason, verify_code = "CERTIFICATE_VERIFY_FAILED", 1  # type: ignore[assignment]

    @property
    def verify_message(self) -> str:
        return str(self)


class SSLZeroReturnError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLEOFError(SSLError): ...


CertificateError = SSLCertVerificationError


def _lacks(what: str) -> SSLError:
    return SSLError(errno.EOPNOTSUPP, f"wasched's TLS has no {what}")


class MemoryBIO:
    def __init__(self, *args: object, **options: object) -> None:
        raise _lacks("MemoryBIO or SSLObject: wrap a socket instead")


class SSLObject(MemoryBIO): ...


class SSLSession: ...


class SSLContext:
    """Holds the authorities. Its other settings are the host's business."""

    options = verify_flags = 0
    minimum_version, maximum_version = TLSVersion.TLSv1_2, TLSVersion.MAXIMUM_SUPPORTED
    post_handshake_auth = hostname_checks_common_name = False
    keylog_filename = None
    check_hostname, verify_mode = True, CERT_REQUIRED
    _authorities: tuple[str | bytes, ...] = ()

    def __init__(self, protocol: int = PROTOCOL_TLS_CLIENT) -> None:
        self.protocol = protocol

    def load_default_certs(self, purpose: object = None) -> None:
        self._authorities += (MACHINE_AUTHORITIES,)

    set_default_verify_paths = load_default_certs

    def load_verify_locations(self, cafile: str | None = None, capath: str | None = None, cadata: str | bytes | None = None) -> None:
        if cafile:
            os.stat(cafile)
            self._authorities += (os.fsdecode(cafile),)
        if capath:
            self._authorities += tuple(os.fsdecode(entry) for entry in os.scandir(capath) if entry.is_file())
        if cadata:
            self._authorities += ((cadata if isinstance(cadata, str) else DER_cert_to_PEM_cert(cadata)).encode(),)

    def load_cert_chain(self, *args: object, **options: object) -> None:
        raise _lacks("client certificates")

    def set_ciphers(self, setting: object) -> None:
        """Do nothing."""

    set_alpn_protocols = set_npn_protocols = set_ecdh_curve = set_ciphers

    def wrap_bio(self, *args: object, **options: object) -> SSLObject:
        return SSLObject()

    def wrap_socket(
        self,
        sock: socket.socket,
        server_side: bool = False,
        do_handshake_on_connect: bool = True,
        suppress_ragged_eofs: bool = True,
        server_hostname: str | None = None,
        session: None = None,
    ) -> SSLSocket:
        if server_side:
            raise _lacks("server side")
        timeout = sock.gettimeout()
        secure = SSLSocket(sock.family, sock.type, sock.proto, sock.detach())
        secure.settimeout(timeout)
        secure.context, secure.server_hostname = self, server_hostname
        if sockets.endpoints[secure.fileno()].link:
            self._secure(secure, server_hostname, timeout)
        return secure

    def _secure(self, sock: socket.socket, server_hostname: str | None, timeout: float | None) -> dict[str, object]:
        """Start TLS on a socket that is connected, and return what asyncio tells of it."""
        dialled = sock.getpeername()[0]
        if server_hostname and os.fsdecode(server_hostname).lower().rstrip(".") != dialled.lower().rstrip("."):
            raise _lacks(f"way to check the name {server_hostname!r} on a connection to {dialled!r}")
        own = [] if set(self._authorities) <= {MACHINE_AUTHORITIES} else list(self._authorities)
        sock._link().start_tls(own, timeout)  # type: ignore[attr-defined]
        return {"sslcontext": self, "peercert": _certificate(dialled)}


def _certificate(name: str) -> dict[str, object]:
    """Return all that is known of a server's certificate: that the host finds it good for a name."""
    is_address = ":" in name or name.replace(".", "").isdigit()
    return {"subjectAltName": (("IP Address" if is_address else "DNS", name.rstrip(".")),)}


class SSLSocket(socket.socket):
    context: SSLContext
    server_hostname: str | None
    server_side, session = False, None

    def connect(self, address: tuple[str, int], /) -> None:  # type: ignore[override]
        super().connect(address)
        self.context._secure(self, self.server_hostname, self.gettimeout())

    @property
    def _sslobj(self) -> SSLSocket:
        """Serve the libraries that ask the standard module's inner object."""
        return self

    def getpeercert(self, binary_form: bool = False) -> dict[str, object] | None:
        return None if binary_form else _Certificate(_certificate(self.getpeername()[0]))

    def read(self, size: int = 1024, buffer: bytearray | None = None) -> bytes | int:
        return self.recv(size) if buffer is None else self.recv_into(buffer, size)

    def write(self, data: bytes) -> int:
        return self.send(data)

    def version(self) -> str:
        return "TLS"

    def pending(self) -> int:
        return 0

    def do_handshake(self, *args: object) -> None:
        """Do nothing, and know nothing."""

    cipher = compression = selected_alpn_protocol = selected_npn_protocol = get_channel_binding = do_handshake

    def unwrap(self) -> socket.socket:
        raise _lacks("way back to a plain socket")


class _Certificate(dict[str, object]):
    def __missing__(self, key: str) -> object:
        raise _lacks(f"way to read {key!r} from a certificate")


def create_default_context(
    purpose: object = Purpose.SERVER_AUTH, *, cafile: str | None = None, capath: str | None = None, cadata: str | bytes | None = None
) -> SSLContext:
    context = SSLContext()
    if cafile or capath or cadata:
        context.load_verify_locations(cafile, capath, cadata)
    else:
        context.load_default_certs()
    return context


def _create_unverified_context(*args: object, certfile: str | None = None, **options: object) -> SSLContext:
    context = create_default_context()
    if certfile:
        context.load_cert_chain(certfile)
    return context


_create_default_https_context, _create_stdlib_context = create_default_context, _create_unverified_context


def wrap_socket(sock: socket.socket, *, ca_certs: str | None = None, **options: object) -> SSLSocket:
    """Serve the libraries from before Python 3.12."""
    return create_default_context(cafile=ca_certs).wrap_socket(sock)


def get_default_verify_paths() -> DefaultVerifyPaths:
    return DefaultVerifyPaths(MACHINE_AUTHORITIES, None, "SSL_CERT_FILE", MACHINE_AUTHORITIES, "SSL_CERT_DIR", "")


def DER_cert_to_PEM_cert(der: bytes) -> str:
    import base64

    return f"-----BEGIN CERTIFICATE-----\n{base64.encodebytes(der).decode()}-----END CERTIFICATE-----\n"
