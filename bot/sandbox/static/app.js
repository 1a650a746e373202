// Where the visitor is (person, channel, tab, thread), and redrawing the page when that or the state changes.

import { Composer } from "./composer.js";
import { byId, follower, h, sync } from "./dom.js";
import { listenToTabs, showTabs } from "./home.js";
import { avatar, counted, showChannel, showThread } from "./messages.js";
import { showModal } from "./modal.js";
import { act, channelById, session, stopWatching, watchAs } from "./session.js";
import { channelIcon, showSidebar, unreadCount } from "./sidebar.js";

const query = new URLSearchParams(location.search);
const permalink = location.pathname.match(/^\/archives\/(\w+)\/p(\d+)(\d{6})$/);
const place = {
  channel: permalink?.[1] ?? query.get("channel"),
  tab: query.get("tab") === "home" ? "home" : "messages",
  homeOpenFor: null,
  thread: query.get("thread_ts"),
  linkedTs: permalink && `${permalink[2]}.${permalink[3]}`,
};

const inTimeline = follower(byId("timeline"), byId("newer"));
const inReplies = follower(byId("replies"));
const inOutput = follower(byId("output-lines"));
const composer = new Composer(byId("composer"), () => draw({ jumpTimeline: true }));
const replyComposer = new Composer(byId("reply-composer"), () => draw({ jumpReplies: true }));

function draw({ jumpTimeline = false, jumpReplies = false } = {}) {
  const { me, channels, modal, has_home } = session.state;
  if (!channelById(place.channel)) {
    // Switching person while in the DM with the bot opens the new person's DM.
    const fallback = place.channel?.startsWith("D") ? channels.at(-1) : channels[0];
    Object.assign(place, { channel: fallback.id, thread: null });
  }
  const channel = channelById(place.channel);
  const tab = channel.kind === "im" && has_home ? place.tab : null;

  drawPeople();
  showSidebar(channel.id, tab === "home", openChannel);
  drawHeader(channel);
  showTabs(tab, unreadCount(channel));
  announceHome(tab === "home" ? me : null);
  composer.moveTo(me, { channel: channel.id });

  drawOutput(channel);
  rememberPlace(me, tab);

  byId("thread").hidden = !place.thread;
  if (place.thread) {
    replyComposer.moveTo(me, { channel: channel.id, thread_ts: place.thread });
    const pane = byId("replies");
    inReplies(() => showThread(pane, channel, place.thread), { jump: jumpReplies, reveal: () => markLinked(pane) });
  } else {
    byId("replies").replaceChildren();
  }
  const pane = byId("timeline");
  // A private notice answers something that the visitor has just done, so it is always brought into view.
  const notice = channel.messages.findLast((each) => each.ephemeral && !each.thread_ts)?.ts;
  const jump = jumpTimeline || notice !== place.lastNotice;
  place.lastNotice = notice;
  inTimeline(() => showChannel(pane, channel, openThread), { jump, reveal: () => markLinked(pane) });
  place.linkedTs = null;
  showModal(modal);
}

// Remembers where the visitor is, so that a reload comes back to the same place.
function rememberPlace(me, tab) {
  const parts = { as: me, channel: place.channel, tab, thread_ts: place.thread };
  const address = `/?${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
  if (address !== location.pathname + location.search) history.replaceState(null, "", address);
}

// A channel shows the output of the agents that ask in it, and a DM shows the output of all agents.
function drawOutput(channel) {
  const lines = session.state.output.filter((line) => [null, channel.id].includes(line.channel) || channel.kind === "im");
  const drawLine = ([, { agent, text }]) => h("div", {}, agent && h("b", {}, `${agent} | `), text);
  byId("output").hidden = !session.state.output.length;
  inOutput(() => sync(byId("output-lines"), [...lines.entries()], ([index]) => index, drawLine));
}

// Slack shows nothing when an event goes unanswered, so neither does this.
function announceHome(user) {
  if (user && user !== place.homeOpenFor) act("open_home", { user });
  place.homeOpenFor = user;
}

function markLinked(pane) {
  const article = place.linkedTs && pane.querySelector(`[data-ts="${place.linkedTs}"]`);
  article?.classList.add("linked");
  return article;
}

function drawPeople() {
  const { me, people, shortcut } = session.state;
  byId("shortcut").hidden = !shortcut;
  byId("shortcut").firstChild.textContent = shortcut;
  sync(byId("person"), people, ({ id }) => id, ({ id, label }) => h("option", { value: id }, label));
  sync(byId("my-avatar"), [me], (id) => id, (id) => {
    byId("person").value = id;
    return avatar(id);
  });
}

function drawHeader(channel) {
  const isDm = channel.kind === "im";
  const title = isDm ? channel.name : `#${channel.name}`;
  document.title = `${title} · hitl sandbox`;
  byId("channel-name").replaceChildren(channelIcon(channel), channel.name);
  byId("channel-detail").textContent = isDm ? "App" : counted(channel.members.length, "member", "members");
  byId("thread-detail").textContent = title;
  composer.box.disabled = replyComposer.box.disabled = channel.archived;
  composer.box.placeholder = channel.archived ? `${title} is archived` : `Message ${title}, or try ${session.state.command}`;
}

function openChannel(id) {
  // An unread mark should lead to the messages that it counts.
  const tab = unreadCount(channelById(id)) ? "messages" : "home";
  Object.assign(place, { channel: id, tab, thread: null });
  byId("menu").ariaExpanded = "false";
  draw({ jumpTimeline: true });
}

function openTab(tab) {
  Object.assign(place, { tab, thread: null });
  draw({ jumpTimeline: true });
}

function openThread(ts) {
  place.thread = ts;
  draw({ jumpReplies: true });
  if (ts) replyComposer.box.focus();
}

listenToTabs(openTab);
byId("close-thread").addEventListener("click", () => openThread(null));
byId("menu").addEventListener("click", ({ currentTarget: menu }) => {
  menu.ariaExpanded = String(menu.ariaExpanded !== "true");
});
byId("person").addEventListener("change", ({ target: { value } }) => watchAs(value, draw));

// Browsers allow six connections to a host, which the streams of hidden tabs would use up.
const watch = () => watchAs(byId("person").value || (query.get("as") ?? ""), draw);
document.addEventListener("visibilitychange", () => (document.hidden ? stopWatching() : watch()));
watch();
