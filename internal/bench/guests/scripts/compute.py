import csv
import io
import json

text = io.StringIO()
csv.writer(text).writerows([i, f"region {i % 7}", i * 0.25] for i in range(20_000))
totals: dict[str, float] = {}
for _, region, amount in json.loads(json.dumps(list(csv.reader(text.getvalue().splitlines())))):
    totals[region] = totals.get(region, 0) + float(amount)
print(sorted(totals.items()))
