// When running jobs reach their limits, and when waiting ones are planned to start.

import { poll } from "../api.js";
import { card, choice, h, jobLink, notice, update } from "../dom.js";
import { counted, duration, moment, size, timeTicks } from "../format.js";

const SPANS = [["", "Fit"], ["3600", "1 hour"], ["28800", "8 hours"], ["86400", "1 day"], ["604800", "1 week"]];
/** The part of the width that shows the past. */
const PAST = 0.12;

export function timeline({ signal, settings, remember }) {
  const [tools, body] = [h(".tools"), h(".gantt")];
  function show(answer) {
    const { now, running, planned } = answer;
    const chosen = SPANS.find(([value]) => value === settings.get("span"))?.[0] ?? "";
    update(tools, choice("Span", SPANS, chosen, (span) => (remember({ span }), show(answer))));
    if (!running.rows.length && !planned.rows.length && !planned.more) return update(body, notice("Nothing runs or waits."));

    const lastStart = Math.max(now, ...planned.rows.map((job) => job.start));
    const lastEnd = Math.max(now, ...[...running.rows, ...planned.rows].map((job) => job.end ?? 0));
    const ahead = Number(chosen) || Math.max(600, 1.03 * Math.min(lastEnd - now, lastStart > now ? 1.6 * (lastStart - now) : Infinity));
    const [from, until] = [now - (ahead * PAST) / (1 - PAST), now + ahead];
    const place = (time) => 100 * Math.max(0, Math.min(1, (time - from) / (until - from)));
    const bar = (kind, start, end, ...rest) => h(`i.bar.${kind}`, { style: { left: `${place(start)}%`, width: `${place(end) - place(start)}%` } }, ...rest);
    const lane = (job) => {
      const [isPlanned, end] = [job.phase === "waiting", job.end ?? Infinity];
      const when = isPlanned ? `starts in ${duration(job.start - now)}` : job.end ? `${duration(end - now)} left` : "no time limit";
      const title = `${moment(job.start)} to ${job.end ? moment(end) : "no limit"}, on ${job.nodes || "nodes not yet chosen"}`;
      return h(
        ".lane",
        { "data-key": job.id, title },
        jobLink(job.id, h("b", job.id), " ", job.name, h("small", `${job.user} · ${size(job)}`)),
        h(".track", isPlanned ? [bar("queued", now, job.start), bar("planned", job.start, end)] : [bar("ahead", job.start, end), bar("past", job.start, now)]),
        h("span.when", when),
      );
    };
    const part = (title, { rows, more }, rest) => [
      rows.length + more > 0 && h("h3", title),
      rows.map(lane),
      more > 0 && h("p.muted", rest(counted(more, "other job"))),
    ];
    const ticks = timeTicks(from, until, Math.max(3, body.clientWidth / 160)).filter(([, it]) => Math.abs(it - PAST) > 40 / body.clientWidth * 1.6);
    const tick = (kind) => ([text, it]) => h(`i.${kind}`, { style: { left: `${100 * it}%` } }, h("span", text));
    update(
      body,
      h(".axis", { "aria-hidden": "true" }, ticks.map(tick("")), tick("now")(["Now", PAST])),
      part("Running, and ending soonest", running, (jobs) => `And ${jobs}, ending later.`),
      part("Planned", planned, (jobs) => `${jobs} waiting: held, dependent, or further back than the plan goes.`),
    );
  }
  poll(signal, { name: "timeline", seconds: 3, show, refused: (error) => update(body, notice(error.message)) });
  const note = h("p.muted.note", "If every job runs to its time limit. Most start sooner.");
  return [card("Planned starts", [note, tools], body)];
}
