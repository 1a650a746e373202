// The frame that modals and confirm dialogs share.

import { h, icon } from "./dom.js";
import { textObject } from "./text.js";

export function openDialog(body, { onAccept, onDismiss }) {
  const title = h("h2");
  const dismiss = h("button", { type: "button", class: "button", onclick: onDismiss });
  const accept = h("button");
  const corner = { type: "button", class: "icon-button", "aria-label": "Dismiss", onclick: onDismiss };
  const instead = (handler) => (event) => {
    event.preventDefault();
    handler();
  };
  const form = h(
    "form",
    { novalidate: true, onsubmit: instead(onAccept) },
    h("header", {}, h("img", { src: "/static/icon.svg", alt: "" }), title, h("button", corner, icon("close"))),
    h("div", { class: "dialog-body" }, body),
    h("footer", {}, dismiss, accept),
  );
  const node = h("dialog", { role: "dialog", tabindex: -1, oncancel: instead(onDismiss) }, form);
  document.body.append(node);
  node.showModal();
  (node.querySelector("[autofocus]") ?? node.querySelector("input, textarea, select") ?? node).focus();

  return {
    label({ heading, acceptLabel, dismissLabel, style = "primary" }) {
      node.setAttribute("aria-label", heading);
      title.textContent = heading;
      dismiss.textContent = dismissLabel;
      Object.assign(accept, { textContent: acceptLabel, hidden: !acceptLabel, className: `button ${style}` });
    },
    close() {
      node.close();
      node.remove();
    },
  };
}

// Whether the person agrees to an element's confirm dialog; true at once if it has none.
export function confirmed(confirm) {
  if (!confirm) return true;
  return new Promise((resolve) => {
    const answer = (agreed) => () => {
      dialog.close();
      resolve(agreed);
    };
    const dialog = openDialog(textObject(confirm.text), { onAccept: answer(true), onDismiss: answer(false) });
    dialog.label({
      heading: confirm.title?.text ?? "Are you sure?",
      acceptLabel: confirm.confirm?.text ?? "Okay",
      dismissLabel: confirm.deny?.text ?? "Cancel",
      style: confirm.style,
    });
  });
}
