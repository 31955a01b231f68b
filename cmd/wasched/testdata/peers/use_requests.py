import sys

import requests
from requests.adapters import HTTPAdapter, Retry

site = sys.argv[1]
got = requests.get(site, params={"q": "é"}, auth=("ann", "x"), timeout=60)
print(got.status_code, got.json()["said"])
with requests.Session() as session:
    got = session.post(site + "/login", json={"a": 1})
    print(got.json()["said"], [step.status_code for step in got.history])
    print(requests.put(site, data=iter([b"ab", b"cd"])).json()["said"])
    session.mount("https://", HTTPAdapter(max_retries=Retry(3, status_forcelist=[503])))
    print(session.get(site + "/flaky").status_code)
try:
    requests.get(site + "/silent", timeout=(0.01, 0.1))
except requests.Timeout as error:
    print(type(error).__name__)
for url, why in (site.replace("localhost", "127.0.0.1"), "x509"), (site.replace("localhost", "127.0.0.2"), "is not granted"):
    try:
        requests.get(url)
    except requests.ConnectionError as error:
        print("ConnectionError", why in str(error))
