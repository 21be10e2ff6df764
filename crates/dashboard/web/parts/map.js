// The nodes by state, load or release, and the particulars of the one that is pointed at.

import { ask, poll } from "../api.js";
import { card, choice, facts, h, notice, swatch, update } from "../dom.js";
import { count, memory } from "../format.js";
import { mapCanvas } from "./map-canvas.js";

const CONDITIONS = { b: ["In use", "busy"], i: ["Idle", "idle"], r: ["Reserved", "series-2"], d: ["Drained", "warn"], x: ["Down", "bad"], o: ["Off or booting", "faint"] };
const LOADS = [[10, "Under 10%", "idle"], [50, "to 50%", "load-1"], [85, "to 85%", "load-2"], [115, "Full", "busy"], [Infinity, "Overloaded", "warn"]];
const HOVER_MS = 60;

/** For each mode, a node's label in the legend, its colour, how full its tile is, and its place in the legend. */
const MODES = {
  state(group, at) {
    const key = group.states[at];
    return [...CONDITIONS[key], key === "b" ? group.allocated[at] / 100 : 1, Object.keys(CONDITIONS).indexOf(key)];
  },
  load(group, at) {
    if ("xo".includes(group.states[at])) return ["No reading", "faint", 1, LOADS.length];
    const band = LOADS.findIndex(([below]) => group.load[at] < below);
    return [...LOADS[band].slice(1), 1, band];
  },
  release(group, at, releases) {
    const [name, age] = [releases[group.release[at]], releases.length - 1 - group.release[at]];
    return [name || "Never connected", name ? `series-${age % 8}` : "faint", 1, age];
  },
};

function particulars(node) {
  const of = ([part, whole], format) => whole > 0 && `${format(part)} of ${format(whole)}`;
  return [
    h("h3", swatch(`var(--${CONDITIONS[node.condition][1]})`), node.name, h("small", node.state.join("+").toLowerCase())),
    facts([
      ["Reason", node.reason], ["CPUs", of(node.cpus, count)], ["Memory", of(node.memoryMib, memory)], ["GPUs", of(node.gpus, count)],
      ["Load", node.load?.toFixed(2)], ["Partitions", node.partitions.join(", ")], ["Features", node.features], ["Release", node.release],
    ]),
  ];
}

export function nodeMap({ signal, settings, remember }, onTotals, onChoice) {
  const [tools, legend, body, tip] = [h(".tools"), h(".legend"), h(".map"), h(".tip", { role: "status", hidden: true })];
  let [site, timer, pointed] = [null, 0, null];
  const describe = (place) => ask("node", { group: place.group, at: place.at });
  const canvas = mapCanvas(signal, {
    point(place) {
      clearTimeout(timer);
      pointed = place;
      if (!place) return void (tip.hidden = true);
      timer = setTimeout(async () => {
        const node = await describe(place).catch(() => null);
        if (!node || pointed !== place) return;
        update(tip, particulars(node));
        tip.hidden = false;
        tip.style.left = `${Math.max(0, Math.min(place.x, body.clientWidth - tip.offsetWidth))}px`;
        tip.style.top = `${place.y + 6}px`;
      }, HOVER_MS);
    },
    choose: (place) => describe(place).then((node) => onChoice(node.name), () => {}),
  });
  const complaint = h("");
  body.append(canvas.element, tip, complaint);

  function draw() {
    const mode = Object.hasOwn(MODES, settings.get("map")) ? settings.get("map") : "state";
    const entries = new Map();
    const groups = site.groups.map((group) => {
      const tiles = Array.from(group.states, (_, at) => {
        const [label, colour, fill, order] = MODES[mode](group, at, site.releases);
        if (!entries.has(label)) entries.set(label, { label, colour, order, nodes: 0 });
        entries.get(label).nodes += 1;
        const level = Math.min(1, (mode === "load" ? group.load : group.allocated)[at] / 100);
        return { colour, fill, level, name: group.names?.[at] };
      });
      return { label: group.label, tiles };
    });
    const entry = (it) => h("span", swatch(`var(--${it.colour})`), it.label, " ", h("b", count(it.nodes)));
    update(legend, [...entries.values()].sort((a, b) => a.order - b.order).map(entry));
    const modes = [["state", "State"], ["load", "Load"], ["release", "Release"]];
    update(tools, choice("Colour by", modes, mode, (map) => (remember({ map }), draw())));
    update(complaint, !groups.length && notice("The cluster has no nodes."));
    canvas.show(groups);
  }
  poll(signal, {
    name: "map",
    seconds: 3,
    show: (answer) => ((site = answer), onTotals(answer), draw()),
    refused: (error) => (canvas.show([]), update(complaint, notice(`The nodes are not shown: ${error.message}.`))),
  });
  return card("Nodes", [legend, tools], body);
}
