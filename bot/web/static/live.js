// Keeps a page up to date by fetching it again. Every page works without this.
//
// [data-live] is replaced when it changes.
// [data-seen] is what a person decides on. It is never changed or moved; when it is out of date, its buttons are disabled.
// [data-rows] is a list that gains new rows at its end.
// [data-buttons] keeps its buttons, which are only enabled and disabled.

const POLL_MS = document.querySelector("[data-live=slowly]") ? 30_000 : 3000;
const AWAY_MS = 60_000;
const MAX_ROWS = 100;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const news = document.getElementById("news");
// The fragment is left out, because a link with it would scroll and not reload.
const address = location.pathname + location.search;
let lastActive = Date.now();
let pressing = false;
// After a refused form, the page starts out with the person's text in it.
let hasTyped = all("#typed, textarea").some((node) => node.textContent);

function localise(root) {
  for (const time of all("time", root)) {
    time.title = time.dateTime;
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function tell(words, linkText) {
  if (news.firstChild?.textContent === words) return;
  const link = Object.assign(document.createElement("a"), { href: address, textContent: linkText });
  news.replaceChildren(...(words ? [words, link] : []));
}

function isInUse(node) {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) ||
    node.querySelector("details[open]") ||
    (!selection.isCollapsed && selection.containsNode(node, true))
  );
}

function updateRows(list, fresh) {
  const ids = (node) => [...node.children].map((row) => `${row.id} ${row.dataset.seen}`).join();
  if (ids(list) === ids(fresh) && !list.querySelector(".outdated")) return;
  const rows = [...fresh.children].map((row) => row.cloneNode(true));
  // A list with buttons is never reordered. Somebody may read a row, leave, and come back to click the same spot.
  const mayReorder = !list.querySelector("button") && Date.now() - lastActive > AWAY_MS && !isInUse(list);
  if (mayReorder || !list.querySelector("[data-seen]")) return list.replaceChildren(...rows);
  const added = rows.filter((row) => row.id && !document.getElementById(row.id));
  if (list.children.length < MAX_ROWS) list.append(...added);
}

function update(fresh) {
  localise(fresh);
  document.title = fresh.title;
  const freshCopy = (node) => fresh.getElementById(node.id);
  for (const list of all("[data-rows]")) updateRows(list, freshCopy(list));
  for (const form of all("[data-buttons]")) {
    const buttons = freshCopy(form) ? all("button", freshCopy(form)) : [];
    all("button", form).forEach((button, index) => (button.disabled = buttons[index]?.disabled ?? true));
  }
  for (const node of all("[data-seen]")) {
    if (freshCopy(node)?.dataset.seen === node.dataset.seen) continue;
    node.classList.add("outdated");
    // A form with text fields can still be sent, because the server refuses it and shows the text again.
    for (const button of all("button", node)) button.disabled = !button.form.querySelector(".field");
  }
  for (const node of all("[data-live]")) {
    if (freshCopy(node) && !node.isEqualNode(freshCopy(node)) && !isInUse(node)) node.replaceWith(freshCopy(node).cloneNode(true));
  }
  tell(document.querySelector(".outdated") ? "Something here has changed. " : "", "Show it as it is now");
}

async function poll() {
  const began = Date.now();
  try {
    if (!document.hidden) {
      const response = await fetch(address, { headers: { "X-Hitl-Poll": "1" }, signal: AbortSignal.timeout(20_000) });
      if (response.status === 401) tell("You are no longer signed in. ", "Sign in");
      else if (!response.ok) tell("This page is no longer up to date. ", "Reload");
      else {
        const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
        if (!pressing) update(fresh);
      }
    }
  } catch {
    tell("The server cannot be reached; still trying. ", "Reload");
  }
  // A slow server is asked less often.
  setTimeout(poll, Math.max(POLL_MS, Math.min(60_000, 20 * (Date.now() - began))));
}

for (const type of ["pointermove", "pointerdown", "pointerup", "pointercancel", "keydown", "scroll", "visibilitychange"]) {
  document.addEventListener(type, (event) => {
    lastActive = Date.now();
    pressing = event.buttons > 0;
  }, { capture: true, passive: true });
}
document.addEventListener("input", () => (hasTyped = true));
// Open the link in a new tab if the person has typed something, so that it is not lost.
news.addEventListener("click", (event) => hasTyped && event.target.setAttribute("target", "_blank"));
localise(document);
if (document.querySelector("[data-live], [data-rows]")) setTimeout(poll, POLL_MS);
