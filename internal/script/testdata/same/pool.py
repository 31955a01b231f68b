import asyncio
from concurrent.futures import ThreadPoolExecutor, as_completed

with ThreadPoolExecutor(max_workers=4) as pool:
    print(list(pool.map(abs, [-1, -2])), [type(done.exception()).__name__ for done in as_completed([pool.submit(int, "x")])])
print(asyncio.run(asyncio.to_thread(abs, -3)))
