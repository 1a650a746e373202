// Draws a list of messages: a channel, or one thread of it.

import { Surface } from "./blocks.js";
import { time } from "./dates.js";
import { h, icon, sync } from "./dom.js";
import { ownMessageButtons } from "./own.js";
import { session, userName } from "./session.js";
import { richText } from "./text.js";

const surfaces = new WeakMap();

export const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;
export const inChannel = (message) => !message.thread_ts || message.broadcast;

export function avatar(userId) {
  const { users } = session.state;
  if (users[userId]?.bot) return h("img", { class: "avatar", src: "/static/icon.svg", alt: "" });
  // The initial is drawn by CSS, so that it is not part of a message's text.
  const node = h("span", { class: "avatar", "aria-hidden": "true", "data-initial": [...userName(userId)][0] });
  // Steps of the golden angle keep neighbours' colours far apart.
  node.style.background = `hsl(${Object.keys(users).indexOf(userId) * 137.5 + 235} 48% 44%)`;
  return node;
}

export function showChannel(pane, channel, openThread) {
  const replies = Map.groupBy(channel.messages.filter((each) => !each.ephemeral), (each) => each.thread_ts);
  const rows = [];
  let lastDay;
  for (const message of channel.messages.filter(inChannel)) {
    const day = new Date(message.ts * 1000).toDateString();
    if (day !== lastDay) rows.push({ key: day, dayOf: message.ts });
    lastDay = day;
    const thread = (replies.get(message.ts) ?? []).map(({ user, ts }) => ({ user, ts }));
    rows.push({ key: message.ts, message, thread });
  }
  showRows(pane, rows.length ? rows : [{ key: "empty", note: "Nothing here yet." }], openThread);
}

export function showThread(pane, channel, threadTs) {
  const parent = channel.messages.find((message) => message.ts === threadTs);
  const replies = channel.messages.filter((message) => message.thread_ts === threadTs);
  const count = replies.filter((reply) => !reply.ephemeral).length;
  const row = (message) => ({ key: message.ts, message });
  showRows(pane, [
    parent ? row(parent) : { key: "deleted", note: "This message was deleted." },
    ...(count ? [{ key: "count", rule: counted(count, "reply", "replies") }] : []),
    ...replies.map(row),
  ]);
}

function showRows(pane, rows, openThread) {
  // Mentions are coloured for their reader, so nothing drawn for one person is kept for another.
  sync(pane, rows, (row) => `${session.state.me} ${row.key}`, (row, old) => {
    if (row.message) return drawMessage(row, old, openThread);
    if (row.dayOf) return h("div", { class: "day" }, time(row.dayOf, "{date_long_pretty}"));
    return h("p", { class: row.rule ? "rule" : "note" }, row.rule ?? row.note);
  });
}

function emptyArticle(message) {
  const surface = new Surface();
  const article = h(
    "article",
    { role: "article", class: message.ephemeral ? "message ephemeral" : "message", "data-ts": message.ts },
    message.ephemeral && h("p", { class: "only-you" }, icon("eye"), "Only visible to you"),
    avatar(message.user),
    h(
      "header",
      {},
      h("strong", {}, userName(message.user)),
      session.state.users[message.user]?.bot && h("span", { class: "app-tag" }, "APP"),
      time(message.ts, "{time}"),
    ),
    surface.node,
    h("footer"),
  );
  surfaces.set(article, surface);
  return article;
}

function drawMessage({ message, thread }, old, openThread) {
  const article = old && !message.tombstone ? old : emptyArticle(message);
  const { channel, ts, updates } = message;
  surfaces.get(article).show(message.blocks, { channel, ts, updates });
  const extras = [
    message.edited && h("small", {}, "(edited)"),
    ...message.attachments.map(drawAttachment),
    ...message.files.map(drawFile),
    message.user === session.state.me && ownMessageButtons(message),
    thread && !message.ephemeral && threadButton(thread, () => openThread(message.thread_ts ?? ts)),
  ];
  article.lastChild.replaceChildren(...extras.filter(Boolean));
  return article;
}

function drawFile({ name, path, is_image }) {
  if (!path) return h("span", { class: "file" }, icon("file"), name);
  const face = is_image ? h("img", { src: path, alt: name }) : [icon("file"), name];
  return h("a", { class: "file", href: path, target: "_blank" }, face);
}

function drawAttachment({ author, parts, rows }) {
  if (!rows) return h("blockquote", { class: "forwarded" }, h("strong", {}, author), richText(parts));
  return h("table", { class: "pasted" }, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))));
}

function threadButton(thread, onclick) {
  if (!thread.length) {
    return h("button", { type: "button", class: "start-thread", onclick }, icon("thread"), "Reply in thread");
  }
  const people = [...new Set(thread.map((reply) => reply.user))].slice(0, 4);
  return h(
    "button",
    { type: "button", class: "open-thread", onclick },
    people.map(avatar),
    h("strong", {}, counted(thread.length, "reply", "replies")),
    time(thread.at(-1).ts, "Last reply {ago}"),
  );
}
