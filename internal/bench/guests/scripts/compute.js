const text = Array.from({ length: 200_000 }, (_, i) => `${i},region ${i % 7},${i * 0.25}`).join("\n");
const totals = new Map();
for (const [, region, amount] of JSON.parse(JSON.stringify(text.split("\n").map((line) => line.split(","))))) {
  totals.set(region, (totals.get(region) ?? 0) + Number(amount));
}
console.log(JSON.stringify([...totals]));
