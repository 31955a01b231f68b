// Adds up the orders that export has found, by region.

import { input, output } from "wasched";

const { day, orders } = input<{ day: string; orders: { region: string; amount: number }[] }>();
const totals: Record<string, number> = {};
for (const { region, amount } of orders) totals[region] = (totals[region] ?? 0) + amount;

console.log(day, totals);
output({ day, totals });
