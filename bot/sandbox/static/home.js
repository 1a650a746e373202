// The app's two tabs, and what the bot has published in Home.

import { Surface } from "./blocks.js";
import { byId, h, sync } from "./dom.js";
import { session } from "./session.js";

const tabs = [...byId("tabs").children];
const surfaces = new WeakMap();

export function listenToTabs(openTab) {
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => openTab(tab.dataset.tab));
    tab.addEventListener("keydown", ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      tabs[1 - index].focus();
      tabs[1 - index].click();
    });
  });
}

// `open` is "home" or "messages", or null in a conversation that has no tabs.
export function showTabs(open, unread) {
  byId("tabs").hidden = !open;
  for (const tab of tabs) {
    const selected = tab.dataset.tab === open;
    Object.assign(tab, { ariaSelected: String(selected), tabIndex: selected ? 0 : -1 });
  }
  Object.assign(byId("unread-messages"), { hidden: !unread, textContent: unread });
  Object.assign(byId("conversation"), { hidden: open === "home", role: open && "tabpanel" });
  byId("home").hidden = open !== "home";
  sync(byId("home"), open === "home" ? [session.state.home] : [], (home) => home?.id, drawHome);
}

function drawHome(home, old) {
  if (!home) return h("p", { class: "note" }, "The app has not put anything here yet.");
  const surface = surfaces.get(old) ?? new Surface();
  surfaces.set(surface.node, surface);
  surface.show(home.blocks, { view: home.id, updates: home.updates });
  return surface.node;
}
