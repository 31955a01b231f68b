// biome-ignore lint/suspicious/noRedundantUseStrict: it is CommonJS
"use strict";
const fs = require("node:fs");

function failure(work) {
  try {
    return work();
  } catch (error) {
    return error.name;
  }
}

const headers = new Headers({ "X-Page": 3, "X-Dry": true, Authorization: " Bearer tok\n" });
headers.append("x-page", 4);
console.log([...headers], failure(() => headers.set("a b", "")), failure(() => headers.set("a", "b\nc")));

const words = ["v10", "v9", "v02", "v0", "Z", "a", "A", "é", "e", "f", "ä", "_", "1", "v0a", "v1a"];
for (const [locale, options] of [[], ["sv"], [undefined, { numeric: true }], [["de"], { numeric: true, sensitivity: "base" }]]) {
  console.log(words.toSorted((a, b) => a.localeCompare(b, locale, options)).join(" "));
}
for (const sensitivity of ["base", "accent", "variant"]) console.log(["A", "á", "b"].map((other) => "a".localeCompare(other, "en", { sensitivity })));
console.log([0, -0, 0.1 + 0.2, 1.0005, -1234567.8915, 999.9999, 1e21, 1e-7, 100, Number.NaN, -Infinity, 12345n].map((n) => n.toLocaleString("en-US")).join(" "));
console.log([new Date(2026, 2, 5, 0, 4, 5), new Date(2026, 11, 25, 12), new Date(Number.NaN), null].toLocaleString().replaceAll("\u202f", " "));

process.env.TZ = "Asia/Tokyo";
process.env.FIVE = 5;
console.log(new Date(0).getHours(), [process.env.FIVE]);

class ApiError extends Error {
  static of = () => new ApiError();
}
console.log(ApiError.of().constructor.name, failure(() => Object.freeze([1]).push(2)), failure(() => (undeclared = 1)));
try {
  // biome-ignore lint/style/useNodejsImportProtocol: packages write it so
  require("zlib").optional();
} catch (error) {
  console.log(error instanceof Error, module.parent, require.main.filename === __filename);
}

const file = `${fs.mkdtempSync("/tmp/test-")}/file`;
fs.writeFileSync(file, "hello world");
const room = Buffer.alloc(5, ".");
console.log(fs.readSync(fs.openSync(file), room, { offset: 1, length: 3, position: 6n }), String(room));
fs.readFile(file, () => {
  console.log("read");
  process.stdin.on("end", () => console.log("the input has ended")).resume();
});
Promise.resolve().then().then().then().then(() => console.log("promises come first"));
process.once("beforeExit", () => setTimeout(() => console.log("flushed"), Infinity));
