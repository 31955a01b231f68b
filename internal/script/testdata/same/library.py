import argparse
import asyncio
import csv
import gzip
import hashlib
import io
import logging
import os
import pathlib
import shutil
import sqlite3
import sys
import tempfile
import uuid
import xml.etree.ElementTree as ET
from decimal import Decimal

parser = argparse.ArgumentParser()
parser.add_argument("--days", type=int)
parser.add_argument("rest", nargs="*")
print(__name__, parser.parse_args(), os.environ["GREETING"], sys.stdin.read())
logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(levelname)s %(name)s %(message)s")
logging.getLogger("job").info("é %d", 1)

with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "orders.db")
    db = sqlite3.connect(path)
    db.execute("create table orders as with n(i) as (select 1 union all select i + 1 from n limit 4000) select i, randomblob(2000) b from n")
    db.commit()
    print(len(db.execute("select i from orders order by b").fetchall()))  # more than it sorts in its cache
    db.close()
    with gzip.open(path.with_suffix(".gz"), "wt") as out:
        csv.writer(out).writerow(["a,b", Decimal("0.1") * 3])
    shutil.copy(path.with_suffix(".gz"), path.with_name("copy.gz"))
    shutil.copy2(path.with_suffix(".gz"), path.with_name("copy2.gz"))
    print(sorted(os.listdir(folder)), gzip.decompress(path.with_name("copy.gz").read_bytes()), os.access(path, os.W_OK))
with tempfile.NamedTemporaryFile("w+") as named, tempfile.TemporaryFile() as unnamed:
    print(named.write("abc"), unnamed.write(b"de"), os.path.exists(named.name))


async def nap(name, seconds):
    await asyncio.sleep(seconds)
    print(name)
    return name


async def main():
    print(await asyncio.gather(nap("late", 0.2), nap("early", 0)))
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)
    except TimeoutError:
        print("gave up")


asyncio.run(main())
print(hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 4096).hex(), uuid.uuid4().version, ET.parse(io.StringIO("<a b='c'/>")).getroot().attrib)
