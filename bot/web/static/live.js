// Keeps a page up to date by fetching it again. Every page works without this.
//
// [data-live] is replaced when it differs. [data-seen] holds what somebody decides on, and is never changed or
// moved in front of them: once it is out of date its buttons are disabled. [data-rows] gains rows at its end.
// [data-buttons] keeps its buttons, which are only enabled and disabled.

const POLL_MS = document.querySelector("[data-live=slowly]") ? 30_000 : 3000;
const AWAY_MS = 60_000;
const MOST_ROWS = 100;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const news = document.getElementById("news");
// Without the fragment, with which a link to it would only scroll.
const address = location.pathname + location.search;
let lastActive = Date.now();
let pressing = false;
// A page that refuses a form holds words before anything is typed.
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
  // Never a list with buttons: whoever read a row and went to check on it will come back to the same spot.
  const mayReorder = !list.querySelector("button") && Date.now() - lastActive > AWAY_MS && !isInUse(list);
  if (mayReorder || !list.querySelector("[data-seen]")) return list.replaceChildren(...rows);
  const added = rows.filter((row) => row.id && !document.getElementById(row.id));
  if (list.children.length < MOST_ROWS) list.append(...added);
}

function update(fresh) {
  localise(fresh);
  document.title = fresh.title;
  const twin = (node) => fresh.getElementById(node.id);
  for (const list of all("[data-rows]")) updateRows(list, twin(list));
  for (const form of all("[data-buttons]")) {
    const buttons = twin(form) ? all("button", twin(form)) : [];
    all("button", form).forEach((button, index) => (button.disabled = buttons[index]?.disabled ?? true));
  }
  for (const node of all("[data-seen]")) {
    if (twin(node)?.dataset.seen === node.dataset.seen) continue;
    node.classList.add("outdated");
    // A form that takes words can still be sent: the server refuses it, and gives them back.
    for (const button of all("button", node)) button.disabled = !button.form.querySelector(".field");
  }
  for (const node of all("[data-live]")) {
    if (twin(node) && !node.isEqualNode(twin(node)) && !isInUse(node)) node.replaceWith(twin(node).cloneNode(true));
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
// Following the link in this tab would lose the words.
news.addEventListener("click", (event) => hasTyped && event.target.setAttribute("target", "_blank"));
localise(document);
if (document.querySelector("[data-live], [data-rows]")) setTimeout(poll, POLL_MS);
