import asyncio
import sys

import redis
import redis.asyncio

plain, secure = map(int, sys.argv[1:])
for client in redis.Redis("localhost", plain, password="sesame"), redis.Redis("localhost", secure, password="sesame", ssl=True, socket_timeout=60):
    client.set("large", b"x" * 1_000_000)
    listener = client.pubsub()
    listener.subscribe("channel")
    listener.get_message(timeout=60)
    client.publish("channel", "news")
    print(client.pipeline().incr("n").incr("n").execute(), len(client.get("large")), listener.get_message(timeout=60)["data"])


async def main():
    client = redis.asyncio.Redis(host="localhost", port=secure, password="sesame", ssl=True)
    print(await client.get("n"))
    await client.close()


asyncio.run(main())
