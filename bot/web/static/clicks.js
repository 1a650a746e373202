// Stops a double click or a repeated key press from acting twice, or from acting on the next page.
//
// The style sheet makes each submit button ignore the mouse and touch for a moment after it appears, even without
// this script. The script extends that pause to the keyboard, and sends each page's form only once.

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

// Each further click restarts the pause, because somebody who is still clicking has not read the new page.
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

// Focus is set here and not by autofocus. Without this script, a second Enter in a focused field would send the form.
window.addEventListener("load", () => {
  const form = document.querySelector("#answer:target");
  if (!form || document.activeElement !== document.body) return;
  (form.querySelector("[aria-invalid]") ?? form.querySelector(".choices :checked, .field :is(input, select, textarea)")).focus();
});
