// Keeps the parts marked `data-live` up to date, and says so whenever they are not.

const REFRESH_MS = 2000;
const TIMEOUT_MS = 6000;

let updated = new Date();

export function keepLive() {
  setTimeout(async () => {
    if (!document.hidden) await refresh();
    keepLive();
  }, REFRESH_MS);
}

// A page with nothing live, such as one on which a decision is made, asks only for a sign of life.
async function refresh() {
  const address = document.body.dataset.pulse ?? location.href;
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) return stopped(await cause(response));
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const held = [...document.querySelectorAll("[data-live]")].filter((part) => !swap(part, page));
    updated = new Date();
    if (held.length) show("Paused while you point or select. There is news.", "warn");
    else show("Live", "good");
  } catch {
    stopped("the console does not answer");
  }
}

async function cause(response) {
  if (response.status === 401) return "you are signed out";
  return response.status === 503 ? "the database is away" : `the console answers ${response.status}`;
}

// Rows must not move under the pointer. The keyboard's place is kept, by the id of its element.
function swap(part, page) {
  const fresh = page.getElementById(part.id);
  if (!fresh || part.isEqualNode(fresh)) return true;
  const selection = getSelection();
  const selected = !selection.isCollapsed && part.contains(selection.anchorNode);
  if (selected || part.querySelector("tbody:hover, a:hover")) return false;
  const stops = (within) => [...within.querySelectorAll("a, button")];
  const focused = document.activeElement;
  const place = stops(part).indexOf(focused);
  part.replaceWith(fresh);
  if (place >= 0) {
    const same = stops(fresh).find((each) => each.href && each.href === focused.href);
    (same ?? stops(fresh)[place] ?? stops(fresh).at(-1))?.focus({ preventScroll: true });
  }
  return true;
}

function stopped(why) {
  show(`Not updating since ${updated.toLocaleTimeString()}: ${why}`, "bad");
}

function show(text, tone) {
  const sign = document.getElementById("pulse");
  if (sign.textContent !== text) Object.assign(sign, { textContent: text, className: `tag ${tone}` });
}
