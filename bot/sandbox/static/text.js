// Draws rich text. The server has already parsed mrkdwn into the same form.

import { time } from "./dates.js";
import { h } from "./dom.js";
import { channelById, session, userName } from "./session.js";

const STYLE_TAGS = { code: "code", bold: "strong", italic: "em", strike: "s" };

export const isWebLink = (url) => /^https?:\/\//i.test(url ?? "");

function link(url, content) {
  if (!isWebLink(url) || !URL.canParse(url)) return content;
  const { port, pathname, searchParams } = new URL(url);
  if (port !== location.port || !pathname.startsWith("/archives/")) {
    return h("a", { href: url, title: url, target: "_blank", rel: "noreferrer" }, content);
  }
  // A link to a message stays in this tab, and with this person.
  searchParams.set("as", session.state.me);
  return h("a", { href: `${pathname}?${searchParams}` }, content);
}

const mention = (text, isMe) => h("span", { class: isMe ? "mention me" : "mention" }, text);

const LEAVES = {
  text: (leaf) => leaf.text,
  link: (leaf) => link(leaf.url, leaf.text ?? leaf.url),
  user: (leaf) => mention(`@${userName(leaf.user_id)}`, leaf.user_id === session.state.me),
  usergroup: (leaf) => mention(`@${session.state.groups[leaf.usergroup_id] ?? leaf.usergroup_id}`),
  channel: (leaf) => mention(`#${channelById(leaf.channel_id)?.name ?? "private-channel"}`),
  broadcast: (leaf) => mention(`@${leaf.range}`, true),
  emoji: (leaf) => `:${leaf.name}:`,
  date: (leaf) => link(leaf.url, time(leaf.timestamp, leaf.format, leaf.fallback)),
};

function drawLeaf(leaf) {
  const tags = Object.entries(STYLE_TAGS).filter(([style]) => leaf.style?.[style]);
  return tags.reduce((inner, [, tag]) => h(tag, {}, inner), LEAVES[leaf.type](leaf));
}

const PART_TAGS = { rich_text_section: "div", rich_text_quote: "blockquote", rich_text_preformatted: "pre" };

function drawPart(part) {
  if (part.type !== "rich_text_list") return h(PART_TAGS[part.type], { dir: "auto" }, part.elements.map(drawLeaf));
  const items = part.elements.map((item) => h("li", {}, drawPart(item)));
  const list = h(part.style === "ordered" ? "ol" : "ul", {}, items);
  list.style.marginInlineStart = `${1.5 * (part.indent ?? 0)}em`;
  return list;
}

export const richText = (parts) => h("div", { class: "text" }, parts.map(drawPart));

export function textObject(text) {
  return text.parts ? richText(text.parts) : h("div", { class: "text", dir: "auto" }, text.text);
}
