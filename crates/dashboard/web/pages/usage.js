// Utilization, waits and fair share over time, by account.

import { poll } from "../api.js";
import { card, choice, h, meter, notice, stat, swatch, table, update } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { STEPS, chart } from "../parts/chart.js";

const RANGES = [["hour", "Hour"], ["day", "Day"], ["week", "Week"], ["month", "30 days"]];
const SERIES = ["cpu", "gpu", "starts", "waited"];
const COLOURED = 7;

const sum = (values) => values.reduce((a, b) => a + b, 0);
const known = (part) => (part == null ? "–" : percent(part));

function merge(accounts, name, colour) {
  const added = (key) => accounts[0][key].map((_, at) => sum(accounts.map((it) => it[key][at])));
  return { name, colour, ...Object.fromEntries(SERIES.map((key) => [key, added(key)])) };
}

/** Without the spans from before the cluster began, but for one. */
function trimmed(trends) {
  const isBlank = (at) => !trends.cpu[at] && trends.accounts.every((it) => !it.cpu[at] && !it.starts[at]);
  let cut = 0;
  while (cut < trends.count - 2 && isBlank(cut) && isBlank(cut + 1)) cut += 1;
  const rest = (it, keys) => ({ ...it, ...Object.fromEntries(keys.map((key) => [key, it[key].slice(cut)])) });
  const accounts = trends.accounts.map((it) => rest(it, [...SERIES, "part"]));
  return { ...rest(trends, ["cpu", "gpu"]), accounts, from: trends.from + cut * trends.step, count: trends.count - cut };
}

export function usage({ signal, settings, remember }) {
  const [tools, stats, list, remark] = [h(".tools"), h(".stats"), h(""), h("")];
  const [cpus, gpus, waits, shares] = ["CPUs in use", "GPUs in use", "Mean wait", "Fair share"].map(chart);
  const cards = {
    cpu: card("CPUs in use", null, cpus.element),
    gpu: card("GPUs in use", null, gpus.element),
    waits: card("Mean wait", h("p.muted.note", "From eligible to started"), waits.element),
    shares: card("Fair share", h("p.muted.note", "Part of all usage, as sshare counts it; dashed is the share"), shares.element),
  };
  const body = h(".stack", { hidden: true }, stats, h(".columns", Object.values(cards)), card("Accounts", null, list));
  const range = () => RANGES.find(([name]) => name === settings.get("range"))?.[0] ?? "day";

  function show(answer) {
    const trends = trimmed(answer);
    const { from, now, step } = trends;
    // A new cluster has too little to show of a day.
    if (!settings.get("range") && trends.accounts.length && trends.count <= 3) return remember({ range: "hour" }), 0;
    update(tools, choice("Period", RANGES, range(), (it) => (remember({ range: it }), refresh())));
    const partial = trends.isPartial && h("p.finding", h("b", "Note"), h("span", "PrivateData leaves out other people's jobs."));
    update(remark, partial, !trends.accounts.length && h(".card", notice("No job has run in this period.")));
    body.hidden = !trends.accounts.length;
    if (body.hidden) return;

    const times = Array.from({ length: trends.count }, (_, at) => Math.min(now, from + (at + 1) * step));
    const rate = (values) => values.map((value, at) => value / Math.max(1, times[at] - from - at * step));
    const accounts = trends.accounts.map((it, at) => {
      return { ...it, name: it.name === null ? "(the rest)" : it.name || "(no account)", colour: at < COLOURED ? `var(--series-${at})` : "var(--faint)" };
    });
    const [all, only] = [merge(accounts), accounts.find((it) => it.name === settings.get("account"))];
    const others = accounts.length > COLOURED ? [merge(accounts.slice(COLOURED), "Others", "var(--faint)")] : [];
    const plotted = only ? [only] : [...accounts.slice(0, COLOURED), ...others];
    const each = (kind, values) => plotted.map((it) => ({ name: it.name, colour: it.colour, kind, values: values(it) }));

    cards.gpu.hidden = sum(trends.gpu) + sum(all.gpu) === 0;
    cards.cpu.classList.toggle("wide", cards.gpu.hidden);
    for (const [key, plot] of [["cpu", cpus], ["gpu", gpus]]) {
      const capacity = trends[key].length ? [{ name: "In service", colour: "var(--muted)", kind: "dashed", values: rate(trends[key]) }] : [];
      plot.show({ times, format: count, series: [...each("area", (it) => rate(it[key])).filter((it) => sum(it.values) > 0), ...capacity] });
    }
    const meanWaits = (it) => it.starts.map((starts, at) => (starts ? it.waited[at] / starts : null));
    waits.show({ times, format: duration, steps: STEPS.seconds, least: 4, series: each("line", meanWaits) });
    cards.shares.hidden = trends.isPartial;
    cards.waits.classList.toggle("wide", cards.shares.hidden);
    // An account's part has those of the accounts beneath it, so parts cannot be added up as "Others".
    const parts = each("line", (it) => it.part ?? []).filter((it) => it.values.length);
    const due = each("dashed", (it) => times.map(() => it.entitled ?? null)).map((it) => ({ ...it, name: `${it.name}, share`, isUnlisted: true }));
    shares.show({ times, format: percent, least: 0.1, series: [...parts, ...due] });

    const [shown, hours] = [only ?? all, (values) => count(sum(values) / 3600)];
    const meanWait = (it) => (sum(it.starts) ? duration(sum(it.waited) / sum(it.starts)) : "–");
    const used = (label, key) =>
      sum(trends[key]) > 0
        ? stat(`${label} utilization`, percent(sum(shown[key]) / sum(trends[key])), `${hours(shown[key])} ${label} hours`, meter(sum(shown[key]), sum(trends[key])))
        : sum(shown[key]) > 0 && stat(`${label} hours`, hours(shown[key]));
    update(stats, used("CPU", "cpu"), used("GPU", "gpu"), stat("Jobs started", count(sum(shown.starts))), stat("Mean wait", meanWait(shown)));
    const pick = (it) => () => (remember({ account: it === only ? "" : it.name }), show(answer));
    const columns = [
      ["Account", "", (it) => h("button.quiet", { "aria-pressed": `${it === only}`, title: "Plot only this one", onclick: pick(it) }, swatch(it.colour), it.name)],
      ["CPU hours", "number", (it) => hours(it.cpu)],
      ["GPU hours", "number.minor", (it) => hours(it.gpu)],
      ["Jobs started", "number.minor", (it) => count(sum(it.starts))],
      ["Mean wait", "number.minor", meanWait],
      ["Part of usage", "number", (it) => known(it.part.at(-1))],
      ["Share", "number", (it) => known(it.entitled)],
    ];
    update(list, table(columns, accounts, (it) => it.name));
  }
  const refresh = poll(signal, {
    name: "usage",
    query: () => ({ range: range() }),
    seconds: 15,
    show,
    refused: (error) => update(remark, h(".card", notice(error.message))),
  });
  return [h(".title", h("h1", "Usage by account"), tools), remark, body];
}
