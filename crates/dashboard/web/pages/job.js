// One job, or an array as a whole.

import { poll } from "../api.js";
import { badge, card, facts, h, notice, prose, table, update } from "../dom.js";
import { count, counted, duration, memory, moment, size } from "../format.js";
import { jobActions } from "../parts/job-actions.js";
import { jobOutput } from "../parts/job-output.js";
import { jobPlots } from "../parts/job-plots.js";

const STEP_COLUMNS = [
  ["Step", "", (step) => h("code", step.id)],
  ["Name", "name.minor", (step) => step.name],
  ["State", "", (step) => badge(step.state)],
  ["Nodes", "name.minor", (step) => h("code", step.nodes)],
  ["Tasks", "number.minor", (step) => count(step.tasks)],
  ["Time", "number", (step) => duration(step.elapsed)],
  ["CPU time", "number.minor", (step) => (step.cpuSeconds === null ? "–" : duration(step.cpuSeconds))],
  ["Peak memory", "number.minor", (step) => (step.peakMib === null ? "–" : memory(step.peakMib))],
];

const sentence = (text) => h("p", prose(text));

function particulars({ job, exit, qos, restarts, workDir, command }) {
  const code = (text) => text && h("code", text);
  return facts([
    ["User", job.user], ["Account", job.account], ["Partition", job.partition], ["QOS", qos],
    ["Size", `${size(job)} · ${memory(job.memoryMib)}`], ["Nodes", code(job.nodes)],
    ["Time", `${duration(job.elapsed)} of ${job.limit ? duration(job.limit) : "no limit"}`],
    ["Priority", job.phase === "waiting" && count(job.priority)], ["Restarts", restarts], ["Exit", code(exit)],
    ["Folder", code(workDir)], ["Command", code(command)],
  ]);
}

export function job({ signal, settings }) {
  // A step has no page of its own.
  const id = (settings.get("id") ?? "").split(".")[0];
  const [heading, summary, details, steps, history] = [h(".name"), h(".card.summary", notice("Loading…")), h(""), h(""), h("")];
  const [actions, plots, output] = [jobActions(id, () => refresh()), jobPlots(signal), jobOutput(signal)];
  const stepsCard = card("Steps", null, steps);
  const side = h(".stack", card("Details", null, details), card("History", null, history));
  const body = h(".job-body", { hidden: true }, h(".stack", plots.element, output.element, stepsCard), side);

  function show(answer) {
    const { job, states } = answer;
    const jobs = Object.values(states).reduce((a, b) => a + b, 0);
    body.hidden = false;
    update(heading, h("h1", h("span.muted", id), " ", job.name), jobs === 1 && badge(job.state));
    const tally = Object.entries(states).map(([state, tasks]) => h("span", badge(state), " ", count(tasks)));
    const whole = h("p.tally", tally, h("a", { href: `#/?search=job:${parseInt(id, 10)}` }, "List them"), h("span.muted", `Below is ${job.id}.`));
    update(summary, jobs > 1 && whole, answer.why.map(sentence));
    update(details, particulars(answer));
    stepsCard.hidden = !answer.steps.length;
    const cut = answer.stepCount > answer.steps.length && notice(`The last ${answer.steps.length} of ${counted(answer.stepCount, "step")}.`);
    update(steps, table(STEP_COLUMNS, answer.steps, (step) => step.id), cut);
    const event = (it) => h("li", h("span", jobs > 1 && `${it.job}: `, prose(it.text)), h("small", moment(it.time), it.user && ` · ${it.user}`));
    update(history, h("ol.events", answer.history.map(event)), answer.isHistoryCut && notice("drover history lists more."));
    [actions, plots, output].forEach((part) => part.follow(answer));
    return job.phase === "ended" ? 15 : 2;
  }
  function refused(error) {
    body.hidden = true;
    actions.withdraw();
    update(heading, h("h1", `Job ${id}`));
    update(summary, sentence(`It cannot be shown: ${error.message}.`));
  }
  const refresh = poll(signal, { name: "job", query: () => ({ id }), show, refused });
  return [h(".title", heading, actions.buttons), actions.outcome, summary, body];
}
