import json
import re
import urllib.request
from datetime import datetime, timedelta
from urllib.parse import urlencode

orders = json.loads('[{"id": "A-17", "placed": "2027-06-01T09:00:00+02:00"}, {"id": "B-4", "placed": "2027-06-02T18:30:00+02:00"}]')
for order in orders:
    number = re.fullmatch(r"[A-Z]-(\d+)", order["id"])
    due = datetime.fromisoformat(order["placed"]) + timedelta(days=3)
    query = urlencode({"n": number and number[1], "due": f"{due:%Y-%m-%d %H:%M}"})
    print(json.dumps({"url": urllib.request.Request("https://example.com/orders?" + query).full_url}))
