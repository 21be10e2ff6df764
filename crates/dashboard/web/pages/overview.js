// What is wrong, what is in use, the map and the queue.

import { poll } from "../api.js";
import { h, meter, prose, stat, update } from "../dom.js";
import { count, memory, percent } from "../format.js";
import { nodeMap } from "../parts/map.js";
import { queue } from "../parts/queue.js";

const FIRST_FINDINGS = 3;

function findings(signal) {
  const box = h(".findings");
  let isOpen = false;
  function show(answer) {
    const [all, toggle] = [answer.findings, () => ((isOpen = !isOpen), show(answer))];
    const line = (it) => h(`p.finding.${it.isProblem ? "problem" : ""}`, h("b", it.isProblem ? "Problem" : "Note"), h("span", prose(it.text)));
    const hidden = all.length + answer.more - FIRST_FINDINGS;
    update(
      box,
      all.slice(0, isOpen ? Infinity : FIRST_FINDINGS).map(line),
      isOpen && answer.more > 0 && line({ text: `\`drover doctor\` lists ${count(answer.more)} more.` }),
      hidden > 0 && h("button.quiet", { onclick: toggle }, isOpen ? "Show fewer" : `Show ${count(hidden)} more`),
    );
  }
  poll(signal, { name: "findings", seconds: 5, show, refused: () => update(box) });
  return box;
}

export function overview(page) {
  const stats = h(".stats");
  let [site, jobs] = [null, null];
  function showStats() {
    const used = (label, [part, whole], format) =>
      whole > 0 && stat(label, percent(part / whole), `${format(part)} of ${format(whole)}`, meter(part, whole));
    update(
      stats,
      jobs && stat("Jobs running", count(jobs.running), `${count(jobs.waiting)} waiting`, meter(jobs.running, jobs.running + jobs.waiting)),
      site && [used("CPUs allocated", site.cpus, count), used("Memory allocated", site.memoryMib, memory), used("GPUs allocated", site.gpus, count)],
    );
  }
  const list = queue(page, (counts) => ((jobs = counts), showStats()));
  const map = nodeMap(page, (totals) => ((site = totals), showStats()), (name) => list.search(`node:${name}`));
  return [findings(page.signal), stats, map, list.element];
}
