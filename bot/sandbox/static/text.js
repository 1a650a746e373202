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

const PART_TAGS = { rich_text_section: "div", rich_text_quote: "blockquote" };

// A rough likeness of Slack's syntax colouring. Each group's name is a class.
const DIFF = /(?<added>^\+.*)|(?<removed>^-.*)|(?<name>^@@.*)/gm;
const CODE = /(?<string>"(?:[^"\\\n]|\\.)*")|(?<name>^ *[\w.-]+(?=:)|\b\d+(?:\.\d+)?\b)/gm;

function coloured(text, language) {
  const nodes = [];
  let done = 0;
  for (const found of text.matchAll(language === "diff" ? DIFF : CODE)) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    nodes.push(text.slice(done, found.index), h("span", { class: `syntax-${kind}` }, found[0]));
    done = found.index + found[0].length;
  }
  return [...nodes, text.slice(done)];
}

function drawCode({ elements, language, border }) {
  const draw = (leaf) => (language && leaf.type === "text" ? coloured(leaf.text, language) : drawLeaf(leaf));
  const code = h("pre", { dir: "auto" }, elements.flatMap(draw));
  return border ? h("blockquote", {}, code) : code;
}

function drawPart(part) {
  if (part.type === "rich_text_preformatted") return drawCode(part);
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
