// Draws the blocks of one message or view, and keeps track of what is entered in them.

import { control } from "./controls.js";
import { confirmed } from "./dialog.js";
import { h, sync } from "./dom.js";
import { act, toast } from "./session.js";
import { isWebLink, richText, textObject } from "./text.js";

// Slack does not say when it folds a section. This is about what fits in five lines of a thread.
const MAX_UNFOLDED_CHARACTERS = 300;

function sectionText({ text, expand }) {
  const node = textObject(text);
  if (expand || node.textContent.length <= MAX_UNFOLDED_CHARACTERS) return node;
  const unfold = ({ currentTarget }) => {
    node.classList.remove("folded");
    currentTarget.remove();
  };
  node.classList.add("folded");
  return h("div", {}, node, h("button", { type: "button", class: "see-more", onclick: unfold }, "See more"));
}

export class Surface {
  node = h("div", { class: "blocks" });
  #controls = new Map();
  #problems = new Map();
  #address;

  // `address` tells the stand-in which message or view this is, and which version of it.
  show(blocks, address) {
    this.#address = address;
    const focused = [...this.#controls].find(([, { node }]) => node === document.activeElement)?.[0];
    sync(this.node, blocks, (block) => block.block_id, (block) => this.#block(block));
    for (const [key, { node }] of this.#controls) if (!this.node.contains(node)) this.#controls.delete(key);
    this.#controls.get(focused)?.node.focus();
  }

  values() {
    return Object.fromEntries([...this.#controls].map(([key, { read }]) => [key, read()]));
  }

  // What Slack's client checks before it lets a modal be submitted. Whitespace counts as an entry.
  problems() {
    const problems = {};
    for (const { block, node, read } of this.#controls.values()) {
      if (block.type !== "input") continue;
      if (node.validationMessage) problems[block.block_id] = node.validationMessage;
      else if (!block.optional && !read()?.length) problems[block.block_id] = "Please complete this required field.";
    }
    return problems;
  }

  showProblems(problems) {
    for (const [blockId, node] of this.#problems) {
      node.hidden = !Object.hasOwn(problems, blockId);
      node.textContent = node.hidden ? "" : problems[blockId];
    }
    // In a long form the first error may be out of sight, and submitting would seem to do nothing.
    this.node.querySelector(".input:has(.problem:not([hidden]))")?.scrollIntoView({ block: "nearest" });
  }

  #block(block) {
    const element = (each) => this.#element(block, each);
    switch (block.type) {
      case "header":
        return h("h3", { class: "header-block", dir: "auto" }, block.text.text);
      case "divider":
        return h("hr");
      case "rich_text":
        return richText(block.elements);
      case "container": {
        const children = h("div", { class: "blocks" }, block.child_blocks.map((child) => this.#block(child)));
        if (!block.is_collapsible) return h("div", { class: "container" }, h("strong", {}, block.title.text), children);
        const node = h("details", { class: "container" }, h("summary", {}, block.title.text), children);
        node.open = !block.default_collapsed;
        return node;
      }
      case "context":
        return h("div", { class: "context" }, block.elements.map(textObject));
      case "actions":
        return h("div", { class: "actions" }, block.elements.map(element));
      case "input":
        return this.#input(block);
      case "section": {
        const fields = block.fields && h("div", { class: "fields" }, block.fields.map(textObject));
        const body = h("div", {}, block.text && sectionText(block), fields);
        return h("div", { class: "section" }, body, block.accessory && element(block.accessory));
      }
    }
  }

  #input(block) {
    const problem = h("p", { class: "problem", role: "alert", hidden: true });
    this.#problems.set(block.block_id, problem);
    return h(
      "div",
      { class: "input", oninput: () => (problem.hidden = true) },
      h("div", { class: "label" }, block.label.text, block.optional && h("small", {}, " (optional)")),
      this.#element(block, block.element),
      problem,
      block.hint && h("small", {}, block.hint.text),
    );
  }

  #element(block, element) {
    if (element.type === "button") return this.#button(block, element);
    if (element.type === "overflow") return this.#overflow(block, element);
    const key = `${block.block_id}/${element.action_id}`;
    const built = control(element, block.label?.text);
    // As in Slack, what was entered survives an update that keeps the input's ids.
    const earlier = this.#controls.get(key);
    if (earlier?.type === element.type) built.write(earlier.read());
    this.#controls.set(key, { ...built, block, type: element.type });
    if (block.type !== "input" || block.dispatch_action) {
      built.node.addEventListener("change", async () => (await confirmed(element.confirm)) && this.#use(block, element));
    }
    return built.node;
  }

  #button(block, element) {
    const onclick = async () => {
      // The version is taken now, as the message may change while a confirm dialog is open.
      const address = this.#address;
      if (!(await confirmed(element.confirm))) return;
      if (isWebLink(element.url)) window.open(element.url, "_blank", "noreferrer");
      node.setAttribute("aria-busy", "true");
      await this.#use(block, element, address);
      node.removeAttribute("aria-busy");
    };
    const classes = ["button", element.style, element.url && "opens-link"].filter(Boolean).join(" ");
    const attributes = { type: "button", class: classes, "aria-label": element.accessibility_label, onclick };
    const node = h("button", attributes, element.text.text);
    return node;
  }

  #overflow(block, element) {
    const onchange = async () => {
      const [address, chosen] = [this.#address, { [`${block.block_id}/${element.action_id}`]: node.value }];
      node.value = "";
      if (await confirmed(element.confirm)) await this.#use(block, element, address, chosen);
    };
    const entries = element.options.map(({ value, text }) => h("option", { value }, text.text));
    const dots = h("option", { value: "", hidden: true }, "···");
    const node = h("select", { class: "overflow", "aria-label": "More actions", onchange }, dots, entries);
    node.value = "";
    return node;
  }

  async #use({ block_id }, { action_id }, address = this.#address, chosen = {}) {
    toast(await act("use", { ...address, block_id, action_id, values: { ...this.values(), ...chosen } }));
  }
}
