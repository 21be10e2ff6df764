// What a job uses, against what it asked for.

import { poll } from "../api.js";
import { card, h, notice, update } from "../dom.js";
import { count, duration, memory, percent } from "../format.js";
import { STEPS, chart } from "./chart.js";

/** A title, the field of both a sample and a job, a format, a colour, and what is set against the request. */
const PLOTS = [
  ["CPUs", "cpus", count, 0, "on average"],
  ["Memory", "memoryMib", memory, 1, "at most"],
  ["GPUs", "gpus", count, 2, "on average"],
];

export function jobPlots(signal) {
  const plots = PLOTS.map(([title]) => {
    const [plot, note] = [chart(title), h("p.muted.note")];
    return { plot, note, box: card(title, note, plot.element) };
  });
  const remark = h(".card.wide");
  const element = h(".columns.plots", { hidden: true }, plots.map((it) => it.box), remark);
  let [job, refresh] = [null, null];

  function say(text) {
    remark.hidden = !text;
    update(remark, notice(text));
  }
  function show({ points, step, missing }) {
    const isEnough = points.length > 1;
    PLOTS.forEach(([, key, format, colour, measure], at) => {
      const [{ plot, note, box }, values] = [plots[at], points.map((point) => point[key])];
      box.hidden = !isEnough || values.every((value) => value === null);
      if (box.hidden) return;
      const figure = measure === "at most" ? Math.max(...values) : values.reduce((a, b) => a + b, 0) / values.length;
      update(note, job[key] > 0 && `${percent(figure / job[key])} ${measure}`);
      const asked = { name: `Asked for ${format(job[key])}`, colour: "var(--muted)", kind: "dashed", values: values.map(() => job[key]) };
      const used = { name: "Used", colour: `var(--series-${colour})`, kind: "area", values };
      plot.show({ times: points.map((point) => point.time), format, steps: format === memory ? STEPS.binary : STEPS.decimal, series: [used, asked] });
    });
    const few = `Use is sampled${step ? ` every ${duration(step)}` : ""}, and there are too few samples for a plot.`;
    say(missing ? `There are no samples from ${missing}.` : !isEnough && few);
    return job.phase === "ended" ? Infinity : Math.max(2, Math.min(15, step / 2));
  }
  function refused(error) {
    plots.forEach(({ box }) => (box.hidden = true));
    say(`Its use is not shown: ${error.message}.`);
  }

  function follow(answer) {
    const isNews = job?.id !== answer.job.id || job.phase !== answer.job.phase;
    job = answer.job;
    element.hidden = job.phase === "waiting" || !job.start;
    if (element.hidden || !isNews) return;
    if (refresh) return refresh();
    [remark, ...plots.map((it) => it.box)].forEach((it) => (it.hidden = true));
    refresh = poll(signal, { name: "samples", query: () => ({ id: job.id }), show, refused });
  }
  return { element, follow };
}
