// Block Kit's inputs as form controls. Each is { node, read(), write(value) }, where a value is what
// the stand-in expects: text, an id or an option's value, or a list of the last two.

import { h } from "./dom.js";
import { session } from "./session.js";
import { textObject } from "./text.js";

let groupsDrawn = 0;

const field = (node) => ({ node, read: () => node.value, write: (value) => (node.value = value ?? "") });

function textInput(element, common) {
  const limits = { minlength: element.min_length, maxlength: element.max_length ?? 3000 };
  const attributes = { ...common, ...limits, placeholder: element.placeholder?.text };
  return field(element.multiline ? h("textarea", { ...attributes, rows: 4 }) : h("input", attributes));
}

function numberInput(element, common) {
  const limits = { min: element.min_value, max: element.max_value, step: element.is_decimal_allowed ? "any" : 1 };
  return field(h("input", { ...common, ...limits, type: "number", placeholder: element.placeholder?.text }));
}

function menuEntries(element) {
  const entry = (value, label) => h("option", { value }, label);
  const entries = (options) => options.map((option) => entry(option.value, option.text.text));
  if (element.options) return entries(element.options);
  if (element.option_groups) {
    return element.option_groups.map((group) => h("optgroup", { label: group.label.text }, entries(group.options)));
  }
  if (element.type.endsWith("users_select")) return session.state.people.map(({ id, label }) => entry(id, label));
  const channels = session.state.channels.filter((channel) => channel.kind === "channel");
  return channels.map(({ id, name }) => entry(id, `#${name}`));
}

function menu(element, common) {
  const fallback = element.type === "users_select" ? "Select a person" : "Select an item";
  const prompt = h("option", { value: "" }, element.placeholder?.text ?? fallback);
  return field(h("select", common, prompt, menuEntries(element)));
}

function multiMenu(element, common) {
  const node = h("select", { ...common, multiple: true }, menuEntries(element));
  const read = () => [...node.selectedOptions].map((option) => option.value);
  const most = element.max_selected_items ?? Infinity;
  node.addEventListener("change", () => node.setCustomValidity(read().length > most ? `Pick at most ${most}.` : ""));
  const write = (values) => [...node.options].forEach((option) => (option.selected = values?.includes(option.value)));
  return { node, read, write };
}

function choices(type, element, common) {
  const name = `choices-${groupsDrawn++}`;
  const boxes = element.options.map((option) => h("input", { type, name, value: option.value }));
  const rows = element.options.map(({ text, description }, index) =>
    h("label", {}, boxes[index], textObject(text), description && h("small", {}, textObject(description))),
  );
  const role = type === "radio" ? "radiogroup" : "group";
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  return {
    node: h("div", { class: "choices", role, "aria-label": common["aria-label"] }, rows),
    read: () => (type === "radio" ? (ticked()[0] ?? null) : ticked()),
    write: (value) => boxes.forEach((box) => (box.checked = [value].flat().includes(box.value))),
  };
}

const BUILDERS = {
  plain_text_input: textInput,
  number_input: numberInput,
  datepicker: (_, common) => field(h("input", { ...common, type: "date" })),
  static_select: menu,
  users_select: menu,
  channels_select: menu,
  multi_static_select: multiMenu,
  multi_users_select: multiMenu,
  radio_buttons: (element, common) => choices("radio", element, common),
  checkboxes: (element, common) => choices("checkbox", element, common),
};

function initialValue(element) {
  const initial = Object.entries(element).find(([key]) => key.startsWith("initial_"))?.[1];
  const plain = (each) => each?.value ?? each;
  return Array.isArray(initial) ? initial.map(plain) : plain(initial);
}

export function control(element, label) {
  const common = { "aria-label": label ?? element.placeholder?.text, autofocus: element.focus_on_load };
  const built = BUILDERS[element.type](element, common);
  built.write(initialValue(element));
  return built;
}
