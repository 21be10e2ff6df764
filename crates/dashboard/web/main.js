// The frame around the pages: signing in, the address, and light or dark.

import { ask, connection, hasSession, signIn, signOut } from "./api.js";
import { h } from "./dom.js";
import { onKey } from "./keys.js";
import { job } from "./pages/job.js";
import { overview } from "./pages/overview.js";
import { timeline } from "./pages/timeline.js";
import { usage } from "./pages/usage.js";

const PAGES = { "#/timeline": timeline, "#/usage": usage, "#/job": job };
const [main, root] = [document.querySelector("main"), document.documentElement];
const byId = (id) => document.getElementById(id);
let visit = new AbortController();

function showDoor(why) {
  visit.abort();
  root.dataset.link = "signed-out";
  const advice = h("p", "Run this on the cluster, and open the link that it prints:");
  main.replaceChildren(h(".card.door", h("h1", why), advice, h("pre", "drover dashboard")));
}

async function route() {
  visit.abort();
  const code = location.hash.match(/^#code=(\w*)/)?.[1];
  if (code !== undefined) {
    history.replaceState(null, "", "#/");
    const error = await signIn(code).catch((it) => it);
    if (error && !hasSession()) return showDoor(error.message);
  }
  if (!hasSession()) return showDoor("You are not signed in.");
  visit = new AbortController();
  const [path, query] = location.hash.split("?");
  const settings = new URLSearchParams(query);
  // A page's settings are in its address, so that going back and sharing both work.
  let address = location.hash;
  const remember = (changes) => {
    // A link has just been followed, and this page is about to go.
    if (location.hash !== address) return;
    Object.entries(changes).forEach(([key, value]) => (value ? settings.set(key, value) : settings.delete(key)));
    history.replaceState(null, "", `${path || "#/"}${settings.size ? "?" : ""}${settings}`);
    address = location.hash;
  };
  main.replaceChildren(...(PAGES[path] ?? overview)({ signal: visit.signal, settings, remember }));
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === (path || "#/") ? "page" : null;
  ask("caller").then(({ user, cluster }) => {
    [byId("user").textContent, byId("cluster").textContent, document.title] = [user, cluster, `${cluster} · Drover`];
  }, () => {});
}

// Answers that were under way still come after the page has closed, and change nothing.
for (const [state, words] of [["live", "Live"], ["away", "No answer; trying again"]]) {
  connection.addEventListener(state, () => {
    if (!visit.signal.aborted && root.dataset.link !== state) [root.dataset.link, byId("live").textContent] = [state, words];
  });
}
connection.addEventListener("signed-out", () => visit.signal.aborted || showDoor("Your session has ended."));

root.dataset.theme = localStorage.getItem("drover-theme") ?? "";
byId("theme").onclick = () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
  localStorage.setItem("drover-theme", (root.dataset.theme = next === usual ? "" : next));
  dispatchEvent(new Event("themechange"));
};
byId("help").onclick = () => byId("keys").showModal();
byId("sign-out").onclick = async () => {
  visit.abort();
  await signOut();
  showDoor("You have signed out.");
};
addEventListener("keydown", onKey);
addEventListener("hashchange", route);
route();
