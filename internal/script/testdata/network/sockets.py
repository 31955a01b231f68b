import asyncio
import os
import select
import socket
import ssl
from urllib.parse import urlsplit
from urllib.request import urlopen

RAW = os.environ["RAW"]
address = urlsplit(RAW).hostname, urlsplit(RAW).port
trusting = ssl.create_default_context(cadata=os.environ["AUTHORITY"])
careless = ssl.create_default_context()
careless.check_hostname, careless.verify_mode = False, ssl.CERT_NONE


def fails(work):
    try:
        work()
    except OSError as error:
        print(type(error).__name__)


print(urlopen(RAW + "/echo?own", context=trusting).read())
for context, name in (ssl.create_default_context(), address[0]), (careless, None), (trusting, "example.com"):
    fails(lambda c=context, n=name: c.wrap_socket(socket.create_connection(address), server_hostname=n))

with trusting.wrap_socket(socket.socket()) as secure:
    secure.connect(address)
    secure.settimeout(0.02)
    fails(lambda: secure.recv(1))
    readable, writable, _ = select.select([secure], [secure], [])
    print(readable, len(writable))
    secure.setblocking(False)
    fails(lambda: secure.recv(1))
    secure.setblocking(True)
    secure.sendall(b"GET /echo HTTP/1.0\r\n\r\n")
    print(secure.recv(4, socket.MSG_PEEK), secure.makefile("rb").readline()[:12])


async def ask(late):
    reader, writer = await asyncio.open_connection(*address, ssl=None if late else trusting)
    if late:
        await writer.start_tls(trusting)
    writer.write(b"GET /together HTTP/1.0\r\n\r\n")
    answer = await reader.read()
    writer.close()
    await writer.wait_closed()
    return answer[-3:]


async def main():
    print(await asyncio.gather(ask(False), ask(False), ask(True)))


asyncio.run(main())
