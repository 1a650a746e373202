// Shows the top of the person's stack of modals.

import { Surface } from "./blocks.js";
import { openDialog } from "./dialog.js";
import { act, session, toast } from "./session.js";

// Kept by view id, so that what was typed is still there when a pushed view is closed.
const surfaces = new Map();
let shown = null;

export function showModal(modal) {
  if (shown && shown.id !== modal?.id) {
    shown.dialog.close();
    shown = null;
  }
  if (!modal) return;
  if (!surfaces.has(modal.id)) surfaces.set(modal.id, new Surface());
  const surface = surfaces.get(modal.id);
  surface.show(modal.blocks, { view: modal.id, updates: modal.updates });
  shown ??= { id: modal.id, dialog: open(modal.id, surface) };
  shown.dialog.label({
    heading: modal.title.text,
    acceptLabel: modal.submit?.text,
    dismissLabel: modal.close?.text ?? (modal.submit ? "Cancel" : "Close"),
  });
  // Errors are drawn once for each submission, or an unrelated update would bring back one being corrected.
  const errors = JSON.stringify([modal.submissions, modal.errors]);
  if (errors !== shown.errors) surface.showProblems(modal.errors);
  shown.errors = errors;
}

function open(view, surface) {
  let submitting = false;

  async function onAccept() {
    const problems = surface.problems();
    surface.showProblems(problems);
    if (submitting || Object.keys(problems).length) return;
    submitting = true;
    toast(await act("submit", { view, values: surface.values() }));
    submitting = false;
  }

  // Browsers can report one Escape twice, so an "already closed" error is not shown.
  const onDismiss = () => (session.online ? act("close", { view }) : showModal(null));
  return openDialog(surface.node, { onAccept, onDismiss });
}
