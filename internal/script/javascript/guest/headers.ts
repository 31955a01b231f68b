// Headers, which take their values as the standard says. The package would drop a number, or a token with a line end.

import { Headers } from "headers-polyfill";

const token = /^[\w!#$%&'*+.^`|~-]+$/;

for (const method of ["set", "append"] as const) {
  const plain = Headers.prototype[method];
  Headers.prototype[method] = function (name: unknown, value: unknown): void {
    const text = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
    if (!token.test(String(name))) throw new TypeError(`"${name}" is not the name of a header`);
    if (/[\0\n\r]/.test(text)) throw new TypeError(`the value of the header "${name}" has a line end or a NUL in it`);
    plain.call(this, String(name), text);
  };
}

export { Headers };
