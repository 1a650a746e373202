// The link to the stand-in: the latest state of one person's workspace, and a way to act as them.

import { byId } from "./dom.js";

export const session = { state: null, online: false };

let stream;

export const stopWatching = () => stream?.close();

export function watchAs(userId, onChange) {
  stopWatching();
  stream = new EventSource(`/page/state?${new URLSearchParams({ as: userId })}`);
  stream.onmessage = (event) => {
    Object.assign(session, { state: JSON.parse(event.data), online: true });
    if (session.state) onChange();
  };
  stream.onerror = () => {
    session.online = false;
    if (session.state) onChange();
  };
}

// Resolves to an error message if the action failed.
export async function act(kind, fields) {
  try {
    const response = await fetch("/page/actions", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ kind, user: byId("person").value, ...fields }),
    });
    return (await response.json()).error;
  } catch {
    return "The sandbox is not running.";
  }
}

let toastTimer;

export function toast(problem) {
  if (!problem) return;
  const node = byId("toast");
  node.textContent = problem;
  node.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.togglePopover(false), 5000);
}

export const userName = (id) => session.state.users[id]?.name ?? (id === "USLACKBOT" ? "Slackbot" : id);
export const channelById = (id) => session.state.channels.find((channel) => channel.id === id);
