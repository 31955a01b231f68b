const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

async function main() {
  console.log(process.argv.slice(2), process.env.GREETING, fs.readFileSync(0, "utf8"), path.basename(__filename));
  const folder = fs.mkdtempSync("/tmp/test-");
  const file = path.join(folder, "a", "b", "é.txt");
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, "one\n");
  await fs.promises.appendFile(file, Buffer.alloc(100_000, "x"));
  fs.copyFileSync(file, `${folder}/copy`);
  fs.copyFileSync(`${folder}/copy`, `${folder}/copy`);
  fs.renameSync(`${folder}/copy`, `${folder}/moved`);
  fs.utimesSync(file, 1, new Date(86_400_000));
  console.log(fs.readdirSync(folder, { recursive: true }).sort(), fs.statSync(file).mtime, fs.readFileSync(`${folder}/moved`).length);
  console.log(
    fs
      .readdirSync(folder, { withFileTypes: true })
      .map((entry) => `${entry.name} ${entry.isDirectory()}`)
      .sort(),
  );
  const fd = fs.openSync(file, "r+");
  const room = Buffer.alloc(4);
  console.log(fs.writeSync(fd, "ON", 0), fs.readSync(fd, room, 0, 4, 0), room, fs.fstatSync(fd).size);
  fs.closeSync(fd);
  for (let i = 0; i < 1500; i++) fs.writeFileSync(`${folder}/a/${"n".repeat(40)}${i}`, "");
  console.log(new Set(fs.readdirSync(`${folder}/a`)).size);
  for (const wrong of [() => fs.readFileSync("/no/such"), () => fs.mkdirSync(folder), () => fs.rmdirSync(folder), () => fs.openSync(file, "wx")]) {
    try {
      wrong();
    } catch (error) {
      console.log(error.message.replaceAll(folder, ""), error.code);
    }
  }
  await new Promise((resolve) => fs.readFile(file, "latin1", (error, text) => resolve(console.log(error, text.slice(0, 5)))));
  fs.rmSync(folder, { recursive: true });
  fs.rmSync(folder, { force: true });
  console.log(fs.existsSync(folder), path.parse("/a/b.tar.gz"), path.relative("/a/b", "/a/c"));

  for (const encoding of ["utf8", "hex", "base64", "base64url", "latin1", "utf16le"]) {
    const text = Buffer.from("é?>~ÿ!").toString(encoding);
    console.log(JSON.stringify(text), Buffer.from(text, encoding), Buffer.byteLength(text, encoding));
  }
  console.log(Buffer.concat([Buffer.from([1]), Buffer.from("é")]).readUInt16BE(1), Buffer.from("YQ\nBi=", "base64"), JSON.stringify(room));
  console.log(crypto.createHash("md5").update("a").update("62", "hex").digest("hex"), crypto.createHmac("sha512", "").update("é").digest("base64"));
  console.log(crypto.pbkdf2Sync("p", "s", 100, 8, "sha256"), crypto.randomBytes(5).length, crypto.randomInt(7, 8));
  for (sloppy of [1]) console.log(globalThis.sloppy);
}

process.on("exit", (code) => console.log("exit", code));
if (require.main === module) main();
