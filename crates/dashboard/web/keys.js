// The keys that work on every page.

const PAGES = { 1: "#/", 2: "#/timeline", 3: "#/usage" };

function step(by) {
  const links = [...document.querySelectorAll("main a.job")];
  const at = links.indexOf(document.activeElement);
  links[at < 0 ? 0 : at + by]?.focus();
}

function search() {
  const focus = () => document.querySelector("input[type=search]")?.focus();
  if (document.querySelector("input[type=search]")) return focus();
  addEventListener("hashchange", focus, { once: true });
  location.hash = "#/";
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const action = {
    "/": search,
    j: () => step(1),
    k: () => step(-1),
    "?": () => document.getElementById("keys").showModal(),
  }[event.key];
  if (action) action();
  else if (PAGES[event.key]) location.hash = PAGES[event.key];
  else return;
  event.preventDefault();
}
