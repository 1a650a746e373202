// Editing and deleting one's own message.

import { confirmed, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { act, toast } from "./session.js";

const DELETE_DIALOG = {
  title: { text: "Delete message" },
  text: { text: "Are you sure you want to delete this message? This cannot be undone." },
  confirm: { text: "Delete" },
  style: "danger",
};

export function ownMessageButtons({ channel, ts, typed }) {
  const remove = async () => (await confirmed(DELETE_DIALOG)) && toast(await act("delete", { channel, ts }));
  return h(
    "div",
    { class: "own" },
    h("button", { type: "button", "aria-label": "Edit message", onclick: () => edit(channel, ts, typed) }, "Edit"),
    h("button", { type: "button", "aria-label": "Delete message", onclick: remove }, "Delete"),
  );
}

function edit(channel, ts, typed) {
  const box = h("textarea", { rows: 4, "aria-label": "Your message" }, typed);
  const dialog = openDialog(h("div", { class: "blocks" }, h("div", { class: "input" }, box)), {
    async onAccept() {
      const problem = await act("edit", { channel, ts, text: box.value.trim() });
      if (problem) toast(problem);
      else dialog.close();
    },
    onDismiss: () => dialog.close(),
  });
  dialog.label({ heading: "Edit message", acceptLabel: "Save", dismissLabel: "Cancel" });
}
