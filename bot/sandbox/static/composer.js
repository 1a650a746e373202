// A box for typing messages, which keeps a draft for each person and place.

import { act } from "./session.js";

export class Composer {
  #drafts = new Map();
  #draftKey;
  #place;

  constructor(form, onSend) {
    this.box = form.querySelector("textarea");
    this.problem = form.querySelector(".problem");
    this.box.addEventListener("input", () => (this.problem.hidden = true));
    this.box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.box.value.trim()) return;
      onSend();
      this.#send();
    });
  }

  moveTo(userId, place) {
    const key = JSON.stringify([userId, place]);
    if (key === this.#draftKey) return;
    // Text typed before the first state arrived belongs to the first place.
    if (this.#draftKey) {
      this.#drafts.set(this.#draftKey, this.box.value);
      this.box.value = this.#drafts.get(key) ?? "";
    }
    this.problem.hidden = true;
    this.#draftKey = key;
    this.#place = place;
  }

  async #send() {
    const text = this.box.value;
    const key = this.#draftKey;
    this.box.value = "";
    const problem = await act("type", { ...this.#place, text: text.trim() });
    if (!problem || key !== this.#draftKey) return;
    Object.assign(this.problem, { textContent: problem, hidden: false });
    this.box.value ||= text;
  }
}
