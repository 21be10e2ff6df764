// Amounts and times, as people read them.

const numbers = [0, 1, 2].map((maximumFractionDigits) => new Intl.NumberFormat("en", { maximumFractionDigits }));

export const count = (value) => numbers[value < 1 ? 2 : value < 10 ? 1 : 0].format(value);

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (part) => `${Math.round(100 * part) || 0}%`;

export function memory(mib) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(mib, 1)) / 10));
  return `${count(mib / 1024 ** power)} ${["MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** In its two largest units. */
export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const parts = [[whole / 86400, "d"], [(whole / 3600) % 24, "h"], [(whole / 60) % 60, "m"], [whole % 60, "s"]];
  const first = parts.findIndex(([amount]) => amount >= 1);
  if (first < 0) return "0s";
  return parts.slice(first, first + 2).filter(([amount]) => amount >= 1).map(([amount, unit]) => Math.floor(amount) + unit).join(" ");
}

const stamp = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => (Math.abs(time) < 8e12 ? format.format(time * 1000) : "never");
};
const [DAY, CLOCK] = [{ month: "short", day: "numeric" }, { hour: "2-digit", minute: "2-digit" }];

export const day = stamp(DAY);
export const clock = stamp(CLOCK);
export const exactClock = stamp({ ...CLOCK, second: "2-digit" });
export const moment = stamp({ ...DAY, ...CLOCK, second: "2-digit" });

export const size = (job) =>
  [job.nodeCount > 1 && counted(job.nodeCount, "node"), counted(job.cpus, "CPU"), job.gpus && counted(job.gpus, "GPU")].filter(Boolean).join(" · ");

/** Up to `most` round times between two others, each with its label and its place from 0 to 1. */
export function timeTicks(from, until, most) {
  const steps = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800];
  const step = steps.find((it) => (until - from) / it <= most) ?? Math.ceil((until - from) / most / 86400) * 86400;
  const zone = new Date(from * 1000).getTimezoneOffset() * 60;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= until; time += step) {
    const label = step < 60 ? exactClock : (time - zone) % 86400 ? clock : day;
    ticks.push([label(time), (time - from) / (until - from || 1)]);
  }
  return ticks;
}
