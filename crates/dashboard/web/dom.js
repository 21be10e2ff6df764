// Making and updating elements. A string is only ever text here, never markup.

const SVG_TAGS = new Set(["svg", "path"]);

/** `h("td.number", {title}, "7")`. Attributes are optional; false and null children are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (key.startsWith("on")) element[key] = value;
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...nodes(children));
  return element;
}

function nodes(children) {
  const present = children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");
  return present.map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/** Gives `parent` these children, changing only what differs, so that focus and selections outlast a refresh. */
export function update(parent, ...children) {
  const focused = document.activeElement;
  const old = [...parent.childNodes];
  const wanted = nodes(children).map((fresh) => {
    const at = old.findIndex((it) => it.nodeName === fresh.nodeName && it.dataset?.key === fresh.dataset?.key);
    return at < 0 ? fresh : alter(old.splice(at, 1)[0], fresh);
  });
  old.forEach((node) => node.remove());
  wanted.forEach((node, at) => parent.childNodes[at] === node || parent.insertBefore(node, parent.childNodes[at] ?? null));
  if (focused !== document.activeElement && parent.contains(focused)) focused.focus({ preventScroll: true });
}

function alter(node, fresh) {
  if (node instanceof Text) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = fresh.onclick;
  update(node, ...fresh.childNodes);
  return node;
}

export const card = (title, tools, ...body) => h("section.card", h(".heading", h("h2", title), tools), body);

export const notice = (text) => h("p.empty", text);

/** The controller puts commands between backticks. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

export const meter = (part, whole) => h(".meter", h("i", { style: { width: `${Math.min(100, (100 * part) / whole || 0)}%` } }));

export const stat = (label, value, note, figure) =>
  h(".card.stat", h(".label", label), h(".value", value, " ", h("small", note)), figure);

export const swatch = (colour) => h("i.swatch", { style: { background: colour } });

/** Buttons of which one is pressed. `options` are pairs of a value and its label. */
export function choice(label, options, chosen, choose) {
  const button = ([value, text]) => h("button", { "aria-pressed": `${value === chosen}`, onclick: () => choose(value) }, text);
  return h(".choice", { role: "group", "aria-label": label }, options.map(button));
}

export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

/** Columns are triples of a heading, a class and a function of the row. */
export function table(columns, rows, key) {
  const row = (it) => h("tr", { "data-key": key(it) }, columns.map(([, kind, cell]) => h(`td.${kind}`, cell(it))));
  const head = h("tr", columns.map(([name, kind]) => h(`th.${kind}`, { scope: "col" }, name)));
  return h("table", h("thead", head), h("tbody", rows.map(row)));
}

const TONES = { RUNNING: "busy", CONFIGURING: "busy", COMPLETING: "busy", STAGE_OUT: "busy", COMPLETED: "good", PENDING: "wait", SUSPENDED: "wait", REQUEUED: "wait", CANCELLED: "" };

export const badge = (state) => h(`span.badge.${TONES[state] ?? "bad"}`, state[0] + state.slice(1).toLowerCase().replaceAll("_", " "));

export const jobLink = (id, ...content) => h("a.job", { href: `#/job?${new URLSearchParams({ id })}` }, content.length ? content : id);
