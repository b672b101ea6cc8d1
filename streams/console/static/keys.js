// The keyboard. A key presses what has it as `data-key`, in the current row or else in the page.

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const typing = event.target.matches("input:not([type=checkbox], [type=range]), select");
    if (typing ? whileTyping(event) : press(event.key)) event.preventDefault();
  });
}

function press(key) {
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  const wanted = `[data-key="${CSS.escape(key)}"]`;
  const row = document.activeElement.closest("tr");
  const target = row?.querySelector(wanted) ?? document.querySelector(`${wanted}:not(tr *)`);
  if (!target) return false;
  if (target.matches("input")) target.select();
  if (target.matches("[data-decides]")) arm(target);
  else if (target.matches("input")) target.focus();
  else target.click();
  return true;
}

function step(by) {
  const rows = [...document.querySelectorAll("a[data-row]")];
  const here = rows.findIndex((each) => each.closest("tr").contains(document.activeElement));
  rows[Math.min(Math.max(here + by, 0), rows.length - 1)]?.focus();
  return rows.length > 0;
}

// No decision is one key away: the key chooses it, and Enter sends it with its reason.
function arm(button) {
  for (const each of button.form.querySelectorAll("button")) {
    each.classList.toggle("armed", each === button);
  }
  button.form.elements.reason.focus();
}

function whileTyping({ key, target }) {
  const armed = target.form?.querySelector(".armed");
  if (key === "Escape") {
    armed?.classList.remove("armed");
    target.blur();
  }
  if (key !== "Enter" || target.form?.method !== "post") return false;
  (armed ?? target.form.querySelector("[data-default]"))?.click();
  return true;
}
