// A plot over time, of lines or of stacked areas. It stretches to any width, since its labels are not part of the drawing.

import { h, swatch, update } from "../dom.js";
import { moment, timeTicks } from "../format.js";

const at = (part) => `${100 * part}%`;

const multiples = (factors, units) => units.flatMap((unit) => factors.map((factor) => factor * unit));
const powers = (base, first, count) => Array.from({ length: count }, (_, index) => base ** (first + index));

/** The distances between a plot's lines that read as round. */
export const STEPS = {
  decimal: multiples([1, 2, 2.5, 5], powers(10, -2, 14)),
  binary: powers(2, 0, 44),
  seconds: [...multiples([1, 2, 5, 10, 15, 30], [1, 60]), ...multiples([1, 2, 3, 6, 12], [3600]), ...powers(2, 0, 16).map((days) => days * 86400)],
};

/** Up to five round values, from 0 to at least `most`. */
function scale(most, steps) {
  const step = steps.find((it) => it * 4 >= most - 1e-9) ?? most / 4;
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, index) => index * step);
}

export function chart(label) {
  const [frame, tip, rule, legend] = [h(".frame"), h(".tip", { role: "status", hidden: true }), h("i.rule", { hidden: true }), h(".legend")];
  const plot = h(".plot", { tabindex: 0, role: "application", "aria-label": `${label}. Arrow keys read its values.` }, frame, rule, tip);
  let [data, pointed] = [null, null];
  const place = (index) => (data.times[index] - data.times[0]) / (data.times.at(-1) - data.times[0] || 1);

  function point(index) {
    pointed = index === null || !data ? null : Math.max(0, Math.min(data.times.length - 1, index));
    tip.hidden = rule.hidden = pointed === null;
    if (pointed === null) return;
    const line = (it) => it.values[pointed] != null && h("p", swatch(it.colour), it.name, h("b", data.format(it.values[pointed])));
    update(tip, h("h3", moment(data.times[pointed])), data.series.map(line));
    const x = place(pointed) * plot.clientWidth;
    rule.style.left = `${x}px`;
    tip.style.left = `${x > plot.clientWidth / 2 ? Math.max(-40, x - tip.offsetWidth - 10) : x + 10}px`;
  }
  plot.onpointermove = ({ clientX }) => {
    const part = (clientX - plot.getBoundingClientRect().left) / plot.clientWidth;
    point(data?.times.reduce((best, _, index) => (Math.abs(place(index) - part) < Math.abs(place(best) - part) ? index : best), 0));
  };
  plot.onpointerleave = plot.onblur = () => point(null);
  plot.onfocus = () => point(pointed ?? Infinity);
  plot.onkeydown = ({ key }) => key.match(/^Arrow(Left|Right)$/) && point((pointed ?? 0) + (key === "ArrowLeft" ? -1 : 1));

  /** A series has a name, a colour, values (null is a gap), and a kind: "area", which stacks, "line" or "dashed". */
  function show(shown) {
    const { times, series, format, steps = STEPS.decimal, least = 1 } = (data = shown);
    let floor = times.map(() => 0);
    const layers = series.map((it) => {
      const [under, over] = [floor, it.kind === "area" ? it.values.map((value, index) => floor[index] + value) : it.values];
      if (it.kind === "area") floor = over;
      return { ...it, under, over };
    });
    const levels = scale(Math.max(least, ...layers.flatMap((it) => it.over)), steps);
    const points = (values) => values.flatMap((value, index) => (value === null ? [] : `${(100 * place(index)).toFixed(2)},${(100 - (100 * value) / levels.at(-1)).toFixed(2)}`));
    const paths = ({ kind, colour, under, over }) => [
      kind === "area" && h("path.fill", { d: `M${[...points(over), ...points(under).reverse()].join("L")}Z`, style: { fill: colour } }),
      points(over).length > 0 && h(`path.${kind}.${points(over).length > 1 ? "" : "dot"}`, { d: `M${points(over).join("L")}h0`, style: { stroke: colour } }),
    ];
    update(
      frame,
      levels.map((level) => h(".level", { style: { bottom: at(level / levels.at(-1)) } }, h("span", format(level)))),
      timeTicks(times[0], times.at(-1), Math.max(2, plot.clientWidth / 70)).filter(([, part]) => part < 0.97).map(([text, part]) => h("span.tick", { style: { left: at(part) } }, text)),
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, layers.map(paths).reverse()),
    );
    const key = (it) => !it.isUnlisted && h("span", it.kind === "dashed" ? h("i.dashes") : swatch(it.colour), it.name);
    update(legend, series.map(key));
    point(pointed);
  }
  new ResizeObserver(() => data && show(data)).observe(plot);
  return { element: h(".chart", plot, legend), show };
}
