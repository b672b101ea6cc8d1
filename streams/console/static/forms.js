// Forms are sent by script. So the history holds no POST for Back or a reload to repeat, and a
// form that is refused stays as it was typed.

const LEFT = "tapwatch.left";
const SLOW_MS = 10_000;
const GIVE_UP_MS = 300_000;
const STALE = 409;

export function sendForms() {
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post" || "plain" in event.target.dataset) return;
    event.preventDefault();
    if (!event.target.ariaBusy) send(event.target, event.submitter);
  });
  document.addEventListener("click", ({ target }) => {
    const form = document.getElementById("decision");
    if (target.closest("[data-reload]")) leave({ form: form?.id, typed: form && typed(form) });
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches(".filters select")) target.form.requestSubmit();
  });
  // A preview speaks only for what was tried.
  document.addEventListener("input", ({ target }) => {
    if (target.matches("[data-tried]")) target.form.querySelector(".answer")?.replaceChildren();
  });
}

// What the page before left for this one: a notice, and the text of a form that went stale.
export function showWhatWasLeft() {
  const left = JSON.parse(sessionStorage.getItem(LEFT));
  const notices = document.getElementById("notices");
  sessionStorage.removeItem(LEFT);
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  if (!left) return;
  if (left.text) notices.append(banner(left.text, left.tone));
  const fields = document.getElementById(left.form)?.elements ?? {};
  for (const [name, value] of Object.entries(left.typed ?? {})) {
    if (fields[name]) fields[name].value = value;
  }
}

async function send(form, button) {
  const place = form.querySelector(".answer") ?? document.getElementById("notices");
  const body = new URLSearchParams(new FormData(form, button));
  const say = (text, tone) => {
    place.querySelector(".said")?.remove();
    place.append(banner(text, tone));
  };
  const slow = setTimeout(() => say("Still waiting for the console to answer.", "warn"), SLOW_MS);
  form.ariaBusy = "true";
  try {
    const signal = AbortSignal.timeout(GIVE_UP_MS);
    const response = await fetch(form.getAttribute("action"), { method: "POST", body, signal });
    const answer = await response.json();
    if (response.status === STALE) {
      leave({ text: answer.error, tone: "bad", form: form.id, typed: typed(form) });
    } else if (!response.ok) {
      say(answer.error, "bad");
    } else if (answer.preview) {
      place.innerHTML = answer.preview; // The server's own template, with every value escaped.
    } else {
      leave({ text: answer.notice, tone: "good" }, answer.location);
    }
  } catch {
    say("The console did not answer, so this may or may not have been done.", "bad");
  } finally {
    clearTimeout(slow);
    form.ariaBusy = null;
  }
}

function typed(form) {
  const fields = form.querySelectorAll("input:not([type]), input[type=number]");
  return Object.fromEntries([...fields].map((field) => [field.name, field.value]));
}

function leave(left, address) {
  sessionStorage.setItem(LEFT, JSON.stringify(left));
  if (!address || new URL(address, location.href).href === location.href) location.reload();
  else location.assign(address);
}

function banner(text, tone) {
  const said = Object.assign(document.createElement("p"), { textContent: text });
  said.className = `banner said ${tone}`;
  said.role = tone === "good" ? "status" : "alert";
  return said;
}
