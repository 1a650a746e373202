// Keeps a second click or key press from doing anything that the first did not.
//
// The style sheet gives each button that acts a short pause when it appears, which holds for the mouse and for
// touch even without this script. This extends the pause to the keyboard, and sends each page's form only once.

// After this long without an answer, a form may be sent again.
const RETRY_MS = 10_000;

const actingButtons = () => [...document.querySelectorAll("form[method=post] button")];
const isPausing = (button) => button.getAnimations().some(({ playState }) => playState !== "finished");
let sentAt = -Infinity;

function restartPause(button) {
  button.style.animation = "none";
  button.getAnimations(); // Makes the browser apply the line above.
  button.style.animation = "";
}

// Somebody who keeps on clicking has not looked at the new page yet.
const prolongPauses = () => actingButtons().filter(isPausing).forEach(restartPause);

document.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("input, select, textarea, label")) prolongPauses();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Enter" || event.isComposing || target.form?.method !== "post") return;
  const isEarly = [...target.form.querySelectorAll("button")].some(isPausing);
  const saves = "oneLine" in target.dataset && !event.shiftKey;
  if (isEarly) {
    event.preventDefault();
    prolongPauses();
  } else if (saves) {
    event.preventDefault();
    target.form.requestSubmit();
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const isEarly = [...form.querySelectorAll("button")].some(isPausing);
  if (isEarly || performance.now() - sentAt < RETRY_MS) return event.preventDefault();
  sentAt = performance.now();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), RETRY_MS);
});

// The Back button can bring a page back as it was left.
window.addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  sentAt = -Infinity;
  actingButtons().forEach(restartPause);
});

// The server does not put the focus in a field, where a second Enter would send the form if there were no script.
window.addEventListener("load", () => {
  const form = document.querySelector("#answer:target");
  if (!form || document.activeElement !== document.body) return;
  (form.querySelector("[aria-invalid]") ?? form.querySelector(".field :is(input, select, textarea)")).focus();
});
