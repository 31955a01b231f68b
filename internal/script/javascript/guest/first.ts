// What the packages count on as they load.

// Single modules, since core-js's entries would also replace classes of the engine's own.
import "core-js/modules/web.url.js";
import "core-js/modules/web.url.can-parse.js";
import "core-js/modules/web.url.parse.js";
import "core-js/modules/web.url.to-json.js";
import "core-js/modules/web.url-search-params.js";
import "core-js/modules/web.url-search-params.delete.js";
import "core-js/modules/web.url-search-params.has.js";
import "core-js/modules/web.url-search-params.size.js";
import "core-js/modules/web.structured-clone.js";
import "./date.ts";

Reflect.set(globalThis, "Atomics", {}); // which inspect copies; modules.ts takes it away again
