// The list of conversations with their unread marks, the tips, and whether the bot is connected.

import { byId, h, icon, sync } from "./dom.js";
import { inChannel } from "./messages.js";
import { session } from "./session.js";

const readUpTo = new Map();

export function channelIcon({ kind }) {
  return kind === "im" ? h("img", { class: "avatar", src: "/static/icon.svg", alt: "" }) : icon(kind);
}

export function unreadCount(channel, isBeingRead = false) {
  const { me } = session.state;
  const key = `${me} ${channel.id}`;
  if (isBeingRead) readUpTo.set(key, channel.messages.at(-1)?.ts);
  const isNew = (message) => message.user !== me && message.ts > (readUpTo.get(key) ?? "");
  return channel.messages.filter(inChannel).filter(isNew).length;
}

export function showSidebar(openId, atHome, openChannel) {
  const { channels, guide, connected } = session.state;
  const entries = channels.map((channel) => {
    const { id, name, kind } = channel;
    return { id, name, kind, isOpen: id === openId, unread: unreadCount(channel, id === openId && !atHome) };
  });
  const draw = (entry) => {
    const badge = entry.unread > 0 && h("span", { class: "badge", title: "Unread" }, String(entry.unread));
    const attributes = { type: "button", "aria-current": entry.isOpen && "page", onclick: () => openChannel(entry.id) };
    return h("li", {}, h("button", attributes, channelIcon(entry), h("span", { class: "name" }, entry.name), badge));
  };
  sync(byId("channels"), entries.filter(({ kind }) => kind !== "im"), ({ id }) => id, draw);
  sync(byId("dms"), entries.filter(({ kind }) => kind === "im"), ({ id }) => id, draw);
  byId("menu").classList.toggle("has-unread", entries.some(({ unread }) => unread));

  byId("guide").hidden = !guide.length;
  sync(byId("tips"), [...guide.entries()], ([index]) => index, ([, tip]) => h("li", {}, withCodeSpans(tip)));

  const status = connected ? "The bot is connected" : "The bot is not connected";
  byId("connection").textContent = session.online ? status : "The sandbox has stopped";
  byId("connection").classList.toggle("live", session.online && connected);
}

const withCodeSpans = (tip) => tip.split("`").map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
