// Builds and patches the page. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function h(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

const drawn = new WeakMap();

// Makes the children of `parent` match `items`. A node whose item has not changed is left alone, which
// is what keeps focus, selection and half-typed text through live updates. `draw` is given the item's
// earlier node, and may patch and return it.
export function sync(parent, items, keyOf, draw) {
  const earlier = new Map([...parent.children].map((node) => [drawn.get(node).key, node]));
  const nodes = items.map((item) => {
    const key = keyOf(item);
    const signature = JSON.stringify(item);
    const old = earlier.get(key);
    const node = old && drawn.get(old).signature === signature ? old : draw(item, old);
    drawn.set(node, { key, signature });
    return node;
  });
  const kept = new Set(nodes);
  for (const node of earlier.values()) if (!kept.has(node)) node.remove();
  nodes.forEach((node, index) => {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}

// Returns a function that redraws inside `pane`, following new content unless the reader has scrolled up.
// With a `newer` button, it also keeps the message that the reader last acted on in view, and offers the rest.
export function follower(pane, newer) {
  let following = true;
  let settledAt = 0;
  let actedOnTs = null;
  const isAtEnd = () => pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
  const follow = () => {
    const actedOn = pane.querySelector(`[data-ts="${actedOnTs}"]`);
    if (following) pane.scrollTop = actedOn?.offsetTop ?? pane.scrollHeight;
    settledAt = pane.scrollTop;
    if (newer) newer.hidden = isAtEnd();
  };
  const goToEnd = () => {
    following = true;
    actedOnTs = null;
  };
  pane.addEventListener("scroll", () => {
    if (pane.scrollTop === settledAt) return;
    settledAt = pane.scrollTop;
    following = isAtEnd();
    // Scrolling down to newer messages lets go of the one that was kept in view.
    if (following && newer?.hidden === false) actedOnTs = null;
    if (newer) newer.hidden = following;
  });
  if (newer) {
    pane.addEventListener("click", ({ target }) => {
      actedOnTs = target.closest("button")?.closest("article").dataset.ts ?? actedOnTs;
    }, true);
    newer.addEventListener("click", () => {
      goToEnd();
      follow();
    });
  }
  new ResizeObserver(follow).observe(pane);
  return (redraw, { jump = false, reveal = () => null } = {}) => {
    if (jump) goToEnd();
    redraw();
    const target = reveal();
    if (target) {
      following = false;
      target.scrollIntoView({ block: "start" });
    }
    follow();
  };
}
