"""Mends hashlib."""

from __future__ import annotations

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def mend(hashlib: ModuleType) -> None:
    """Add the function with which database drivers sign in. It comes from OpenSSL elsewhere."""

    def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
        key = bytearray(hashlib.new(hash_name).digest_size if dklen is None else dklen)
        name = hash_name.lower().replace("_", "").replace("-", "")
        if host.call(b"pbkdf2", name.encode(), password, salt, iterations, key) < 0:
            raise ValueError(f"cannot derive {len(key)} bytes with {iterations} iterations of {hash_name}")
        return bytes(key)

    vars(hashlib).setdefault("pbkdf2_hmac", pbkdf2_hmac)
