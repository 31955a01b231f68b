const { WEB, SECURE, GONE } = process.env;
const text = async (url, init) => (await fetch(url, init)).text();

const posted = await fetch(`${SECURE}/echo?a=1`, { method: "post", headers: { "X-Token": "t" }, body: "é" });
console.log(posted.status, posted.statusText, await posted.text(), posted.headers.getSetCookie());
console.log(await text(`${WEB}/echo`, { method: "PUT", body: (await fetch(`${WEB}/large?3`)).body, duplex: "half" }));
const form = new FormData();
form.append("field", "v");
form.append("file", new Blob(["content"]), "a.txt");
console.log(await text(`${WEB}/form`, { method: "POST", body: form }));
const missing = await fetch(new URL("/none", WEB));
console.log(missing.status, missing.ok, missing.statusText);
const moved = await fetch(new Request(`${WEB}/moved`));
console.log(moved.redirected, moved.url.replace(WEB, ""), (await fetch(`${WEB}/moved`, { redirect: "manual" })).status);
console.log(await (await fetch(`${WEB}/gzip`, { headers: { "Accept-Encoding": "gzip, br" } })).json(), (await fetch(`${WEB}/echo`, { method: "HEAD" })).body);

console.log(await Promise.all([1, 2, 3].map(() => text(`${WEB}/together`))));
for await (const piece of (await fetch(`${WEB}/drip`)).body) {
  process.stdout.write(piece);
  await fetch(`${WEB}/heard`);
}
let size = 0;
for await (const piece of (await fetch(`${WEB}/large?64`)).body) size += piece.length;
console.log(size, "bytes");

const unread = [];
for (let i = 0; i < 40; i++) unread.push(await fetch(`${WEB}/echo?${i}`));
console.log(unread.length, "unread, and the first:", await unread[0].text());
for (let i = 0; i < 17; i++) await (await fetch(`${WEB}/large?1`)).body.getReader().read();
const all = await Promise.all(Array.from({ length: 100 }, (_, i) => fetch(`${WEB}/echo?${i}`)));
console.log(new Set(await Promise.all(all.map((response) => response.text()))).size, "at once");

await fetch(`${WEB}/silent`, { signal: AbortSignal.timeout(20) }).catch((error) => console.log(error.name));
await fetch(`${WEB}/silent`, { signal: AbortSignal.abort("why") }).catch(console.log);
let last;
for (const url of [`${WEB}/cut`, GONE, WEB.replace("http", "https")]) {
  last = await text(url).catch((error) => error);
  console.log(last.name, last.message.replace(/: .*(unexpected EOF|connection refused|is not granted).*/, ": $1"));
}
console.log("at", last.stack.match(/\/plugin\/fetch.mjs/)?.[0]);
