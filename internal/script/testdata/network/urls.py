import asyncio
import http.client
import os
import re
import socket
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

WEB, SECURE, GONE = (os.environ[name] for name in ("WEB", "SECURE", "GONE"))
address = urlsplit(WEB).hostname, urlsplit(WEB).port

with urlopen(Request(SECURE + "/echo?a=1", "é".encode(), {"X-Token": "t"})) as posted:
    print(posted.status, posted.reason, posted.read(), posted.headers.get_all("set-cookie"))
print(urlopen(Request(WEB + "/echo", b"x" * (3 << 20), method="PUT")).read())
print(urlopen(Request(WEB + "/echo", iter([b"ab", b"cd"]), method="PUT")).read())
print(urlopen(WEB + "/moved").url.removeprefix(WEB), urlopen(Request(WEB + "/echo", method="HEAD")).read())
with urlopen(WEB + "/drip") as drip:
    print(drip.readline(), urlopen(WEB + "/heard") and drip.readline())
with urlopen(WEB + "/large?64") as large:
    print(sum(map(len, iter(lambda: large.read(1 << 20), b""))), "bytes")

connection, answers = http.client.HTTPConnection(*address), set()
for i in range(40):
    connection.request("GET", f"/echo?{i}")
    answers.add(connection.getresponse().read())
print(len(answers), "on one connection")

for wrong in (
    lambda: urlopen(WEB + "/none"),
    lambda: urlopen(WEB + "/silent", timeout=0.02),
    lambda: urlopen(WEB + "/cut").read(),
    lambda: urlopen(GONE),
    lambda: urlopen(WEB.replace("127.0.0.1", "localhost")),
    lambda: socket.create_connection(address).recv(1),
):
    try:
        wrong()
    except OSError as error:
        print(type(error).__name__, *re.findall(r"\b404\b|timed out|EOF|connection refused|is not granted|is granted only for HTTP", str(error)))


async def ask():
    reader, writer = await asyncio.open_connection(*address)
    writer.write(b"GET /together HTTP/1.1\r\n\r\n")
    answer = await reader.read()
    writer.close()
    return answer[-3:]


async def main():
    print(await asyncio.gather(ask(), ask(), ask()))


asyncio.run(main())
