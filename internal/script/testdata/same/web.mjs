import { setTimeout as sleep } from "node:timers/promises";

const url = new URL("../b?x=1 2#top", "https://bücher.example:443/a/c");
url.searchParams.append("y", "é&");
console.log(url.href, [...url.searchParams], URL.canParse("no"));

const bytes = new TextEncoder().encode("a€😀\ud800");
const decoder = new TextDecoder();
console.log(bytes, [...bytes].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join("") + decoder.decode());
console.log(new TextDecoder("shift_jis").decode(Uint8Array.of(0x82, 0xa0)), decoder.decode(Uint8Array.of(0xef, 0xbb, 0xbf, 65, 0xff)));
console.log(new TextEncoder().encodeInto("a€€", new Uint8Array(6)), btoa("ab"), structuredClone(new Map([[1, new Set("a")]])));
try {
  new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff));
} catch (error) {
  console.log(error.name);
}

const order = [];
clearTimeout(setTimeout(() => order.push("never")));
setTimeout((word) => order.push(word), 1, "timer");
queueMicrotask(() => order.push("microtask"));
await new Promise((resolve) => {
  const interval = setInterval(() => order.push("tick") === 5 && resolve(clearInterval(interval)), 2);
});
setTimeout(() => console.log("an unreferenced timer keeps nothing alive"), 60_000).unref();
console.log(order, await sleep(1, "slept"));

const controller = new AbortController();
const any = AbortSignal.any([controller.signal, AbortSignal.timeout(60_000)]);
any.addEventListener("abort", () => console.log("aborted:", any.reason));
controller.abort("why");
await sleep(60_000, 0, { signal: AbortSignal.timeout(1) }).catch((error) => console.log(error.name));

const hex = (buffer) => Buffer.from(buffer).toString("hex");
const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"]);
const signature = await crypto.subtle.sign("HMAC", key, bytes);
console.log(hex(await crypto.subtle.digest("SHA-1", bytes)), hex(signature), await crypto.subtle.verify("HMAC", key, signature, bytes));
console.log(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()), performance.now() > 0);

const response = Response.json({ a: [1] }, { status: 201, headers: { "X-A": "b" } });
console.log(response.ok, [...response.headers], await response.clone().text(), await response.json(), response.bodyUsed);
for await (const text of new Blob(["a", bytes]).stream().pipeThrough(new TextDecoderStream())) process.stdout.write(text);
console.log("\n%s is %d", "this", 1.5, { nested: { deep: { deeper: { deepest: 1n } } } }, [undefined, null], new Error("x").message);
