"""A mail server on loopback that insists on STARTTLS and a login.

Usage: mail.py CERTIFICATE KEY LOGIN PASSWORD MAILDIR
It prints its port, and serves until its input ends.
"""

import asyncio
import ssl
import sys

from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import SMTP, AuthResult

certificate, key, login, password, maildir = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)
mailbox = Mailbox(maildir)


def check(_server, _session, _envelope, _mechanism, given):
    return AuthResult(success=(given.login.decode(), given.password.decode()) == (login, password), handled=False)


def session():
    return SMTP(mailbox, hostname="localhost", tls_context=tls, require_starttls=True, auth_required=True, authenticator=check)


async def main():
    server = await asyncio.get_running_loop().create_server(session, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
