// The queue, a page at a time. The controller does the searching.

import { ask, poll } from "../api.js";
import { badge, card, choice, h, jobLink, meter, notice, table, update } from "../dom.js";
import { count, duration, size } from "../format.js";

const TYPING_MS = 120;
const GLANCE_MS = 150;
const OLD_SECONDS = 10;

function progress(job, now) {
  if (job.phase === "ended") return job.start ? `Ran for ${duration(job.elapsed)}` : "Never started";
  if (job.phase === "waiting") return job.start > now ? `Starts in ${duration(job.start - now)}` : `Waiting ${duration(now - job.submitted)}`;
  return h(".progress", job.limit && meter(job.elapsed, job.limit), duration(job.elapsed), job.limit && h("span.muted", ` of ${duration(job.limit)}`));
}

const columns = (now) => [
  ["Job", "id", (job) => jobLink(job.id)],
  ["Name", "name", (job) => h("span", { title: job.name }, job.name)],
  ["User", "user", (job) => [job.user, job.account && h("span.muted", ` ${job.account}`)]],
  ["Partition", "partition", (job) => job.partition],
  ["State", "state", (job) => badge(job.state)],
  ["Size", "size", size],
  ["Time", "time", (job) => progress(job, now)],
  ["Where, or why not", "why", (job) => (job.why ? h("span", { title: job.reason }, job.why) : h("code", { title: job.nodes }, job.nodes))],
];

export function queue({ signal, settings, remember }, onCounts) {
  const [mine, tabs, body] = [h(".choice"), h(".tools"), h(".queue")];
  const hint = "Search, or node:NAME";
  const input = h("input", { type: "search", placeholder: hint, "aria-label": "Search the queue", value: settings.get("search"), spellcheck: "false" });
  let timer = 0;
  const change = (changes) => (remember({ page: "", ...changes }), refresh());
  const search = (words) => change({ search: (input.value = words) });

  function show({ now, time, user, rows, page, pages, all, matching }) {
    onCounts(all);
    const total = matching.running + matching.waiting + matching.ended;
    const tab = (value, label, jobs = matching[value]) => [value, [label, " ", h("b", count(jobs))]];
    const phases = [tab("", "All", total), tab("running", "Running"), tab("waiting", "Waiting"), tab("ended", "Ended")];
    const own = `user:${user}`;
    update(mine, h("button", { "aria-pressed": `${input.value === own}`, onclick: () => search(input.value === own ? "" : own) }, "Mine"));
    update(tabs, choice("Jobs", phases, settings.get("phase") ?? "", (phase) => change({ phase })));
    const turn = (label, to) => h("button", { "aria-disabled": `${to < 1 || to > pages}`, onclick: () => change({ page: Math.max(1, to) }) }, label);
    const age = now - time >= OLD_SECONDS && h("span", `As of ${duration(now - time)} ago`);
    const none = settings.get("search") || settings.get("phase") ? "No job in the queue matches." : "The queue is empty. Submit a job with sbatch, and it appears here.";
    update(
      body,
      rows.length ? table(columns(now), rows, (job) => job.id) : notice(none),
      (pages > 1 || age) && h(".pager", age, h("span", `Page ${count(page)} of ${count(pages)}`), turn("Previous", page - 1), turn("Next", page + 1)),
    );
  }
  function showGlance({ now, rows, all }) {
    if (body.hasChildNodes()) return;
    onCounts(all);
    const isPlain = ["search", "phase", "page"].every((key) => !settings.get(key));
    update(body, isPlain && rows.length > 0 && table(columns(now), rows, (job) => job.id), notice("Reading the whole queue…"));
  }
  // A long queue takes seconds to list.
  setTimeout(() => signal.aborted || body.hasChildNodes() || ask("glance").then(showGlance, () => {}), GLANCE_MS);
  const refresh = poll(signal, {
    name: "queue",
    query: () => Object.fromEntries(["search", "phase", "page"].map((key) => [key, settings.get(key)])),
    show,
    refused: (error) => update(body, notice(error.message)),
  });

  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || change({ search: input.value }), TYPING_MS);
  };
  input.onkeydown = (event) => {
    const id = input.value.trim();
    // Also for a job that has left the queue.
    if (event.key === "Enter" && /^\d+([_+]\d+)?$/.test(id)) jobLink(id).click();
    else if (event.key === "Enter" || event.key === "ArrowDown") body.querySelector("a.job")?.focus();
    else return;
    event.preventDefault();
  };
  body.addEventListener("click", ({ target }) => {
    if (getSelection().isCollapsed && !target.closest("a")) target.closest("tbody tr")?.querySelector("a").click();
  });
  return { element: card("Queue", [input, mine, tabs], body), search };
}
