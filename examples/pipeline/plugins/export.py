"""Exports the orders of the day before the slot. They are made up from its date."""

import random
import time
from datetime import timedelta

import wasched

day = (wasched.due - timedelta(days=1)).date()
dice = random.Random(day.toordinal())
orders = [{"region": dice.choice(["north", "south"]), "amount": dice.randint(5, 90)} for _ in range(20)]
time.sleep(0.1)  # as a database would take

print(len(orders), "orders of", day)
wasched.output({"day": str(day), "orders": orders})
