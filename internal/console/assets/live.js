// Keeps a page live: it fetches the page again, and patches in what differs. Nodes that stay
// are never replaced, so focus, scrolling, selection and typed text stay too.

const $ = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const fieldsOf = (form) => new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
const headers = { Accept: "text/html" }; // so that a refusal is a page too

let timer;
let typing; // a timer of its own, which no refresh cancels
let latest = 0; // counts requests, so that a slow answer never overwrites a newer one
let pressed = false; // nothing moves under a pointer that is down
let lastSeen = Date.now();

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (!selected(old)) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.id === "log" && selected(old)) return; // its first lines may be about to go
  patchChildren(old, fresh);
}

// Children with an id are paired by it, and the others in order.
function patchChildren(old, fresh) {
  const key = (node) => (node.id ? `${node.nodeName}#${node.id}` : node.nodeName);
  const spare = Map.groupBy(old.childNodes, key);
  const children = [...fresh.childNodes].map((child) => {
    const twin = spare.get(key(child))?.shift();
    if (twin) patch(twin, child);
    return twin ?? child;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let at = old.firstChild;
  for (const child of children) {
    if (child === at) at = at.nextSibling;
    else old.insertBefore(child, at);
  }
}

function selected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function show(fresh) {
  const focused = document.activeElement;
  const log = $("log");
  const following = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  document.title = fresh.title;
  patch($("page"), fresh.getElementById("page"));
  if (focused !== document.activeElement && focused instanceof HTMLElement) focused.focus({ preventScroll: true }); // its row has moved
  if (following) followLog();
}

function followLog() {
  $("log")?.scrollTo(0, $("log").scrollHeight);
}

function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export async function refresh() {
  clearTimeout(timer);
  const request = ++latest;
  const began = performance.now();
  const fresh = await fetch(location.href, { headers, signal: AbortSignal.timeout(40_000) })
    .then((response) => response.text())
    .then(parse, () => null);
  if (request !== latest) return;

  if (fresh?.getElementById("page")) {
    lastSeen = Date.now();
    say("offline", "");
    if (!pressed) show(fresh);
  } else {
    const why = fresh?.getElementById("sign-in") ? "Signed out: reload to sign in." : "Connection lost: trying again.";
    say("offline", `${why} This page is ${Math.round((Date.now() - lastSeen) / 1000)}s old.`);
    document.title = "(offline) wasched";
  }
  // A daemon that answers slowly is asked less often.
  schedule(Math.min(4 * (performance.now() - began), 10_000));
}

function schedule(least = 0) {
  const pause = document.hidden ? 15_000 : document.querySelector("[data-busy]") ? 500 : 2000;
  timer = setTimeout(refresh, Math.max(pause, least));
}

// A form with data-stay is sent without leaving the page.
async function submit(event) {
  const form = event.target;
  if (!form.hasAttribute("data-stay")) return;
  event.preventDefault();
  if (form.sending) return;
  form.sending = true;
  say("refused", "");
  try {
    const body = fieldsOf(form);
    const response = await fetch(form.action, { method: "POST", headers, body, redirect: "manual" });
    if (response.type !== "opaqueredirect") {
      const message = parse(await response.text()).getElementById("message");
      say("refused", message?.textContent ?? `That was refused, with status ${response.status}.`);
    }
  } catch {
    say("refused", "The daemon did not answer, so that may not have been done.");
  }
  form.sending = false;
  refresh();
}

function search(event) {
  if (event.target.id !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, "", `?${fieldsOf(event.target.form)}`);
    refresh();
  }, 150);
}

function shortcut(event) {
  if (event.key === "Escape") say("refused", "");
  if (event.key === "/" && $("search") && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    $("search").focus();
    /** @type {HTMLInputElement} */ ($("search")).select();
  }
}

if ($("page") && !document.querySelector("[data-still]")) {
  addEventListener("submit", submit);
  addEventListener("input", search);
  addEventListener("keydown", shortcut);
  addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (pressed = false));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  $("refused").addEventListener("click", () => say("refused", ""));
  followLog();
  schedule();
}
