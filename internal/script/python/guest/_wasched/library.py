"""Small mends of the standard library."""

from __future__ import annotations

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from types import ModuleType


def mend_hashlib(hashlib: ModuleType) -> None:
    """Add the function with which database drivers sign in. It comes from OpenSSL elsewhere."""

    def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
        key = bytearray(hashlib.new(hash_name).digest_size if dklen is None else dklen)
        name = hash_name.lower().replace("_", "").replace("-", "")
        if host.call(b"pbkdf2", name.encode(), password, salt, iterations, key) < 0:
            raise ValueError(f"cannot derive {len(key)} bytes with {iterations} iterations of {hash_name}")
        return bytes(key)

    vars(hashlib).setdefault("pbkdf2_hmac", pbkdf2_hmac)


def mend_sqlite(sqlite: ModuleType) -> None:
    """Have large sorts use memory. SQLite finds no folder for them, or traps in making a file."""
    original = sqlite.connect

    def connect(*args: object, **options: object) -> Connection:
        connection: Connection = original(*args, **options)
        sqlite.Connection.execute(connection, "pragma temp_store = memory")
        return connection

    vars(sqlite)["connect"] = connect
