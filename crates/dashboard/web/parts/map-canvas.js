// Draws groups of tiles at the largest size that fits, and follows the pointer and the arrow keys over them.

import { h } from "../dom.js";

const PITCHES = [[132, 46], [104, 40], [84, 32], [34, 34], [30, 30], [26, 26], [22, 22], [19, 19], [16, 16], [13, 13], [11, 11], [9, 9], [7, 7], [6, 6], [5, 5]];
const [LABEL_HEIGHT, GROUP_GAP, LEAST_GROUP_WIDTH, WIDEST_TILE] = [22, 20, 96, 200];

/** Sets the groups side by side, each as wide as its part of the nodes, and wraps those that do not fit. */
function layOut(groups, width, [across, down], rows) {
  let [x, y, height] = [0, 0, 0];
  const blocks = groups.map(({ tiles }) => {
    const columns = Math.max(1, Math.min(Math.ceil(tiles.length / rows), Math.floor(width / across)));
    const room = Math.max(columns * across, LEAST_GROUP_WIDTH);
    if (x > 0 && x + room > width) [x, y] = [0, height + GROUP_GAP / 2];
    const block = { x, y: y + LABEL_HEIGHT, columns, room };
    x += room + GROUP_GAP;
    height = Math.max(height, block.y + Math.ceil(tiles.length / columns) * down);
    return block;
  });
  return { blocks, height, across, down, rows };
}

function fit(groups, width) {
  const total = groups.reduce((sum, group) => sum + group.tiles.length, 0);
  const allowed = (width < 600 ? 260 : 160) + Math.min(240, total / 30);
  let best;
  for (const pitch of PITCHES.filter(([across, down]) => across === down || groups[0]?.tiles[0].name)) {
    const tried = Array.from({ length: Math.ceil(allowed / pitch[1]) }, (_, rows) => layOut(groups, width, pitch, rows + 1));
    best = tried.reduce((a, b) => (b.height < a.height ? b : a));
    if (best.height <= allowed) break;
  }
  // Tiles with names take up what is left of the width.
  while (best.across > best.down && best.across < WIDEST_TILE) {
    const wider = layOut(groups, width, [best.across + 1, best.down], best.rows);
    if (wider.height > best.height) break;
    best = wider;
  }
  return best;
}

export function mapCanvas(signal, { point, choose }) {
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": "Map of the nodes. Arrow keys move, and Enter lists a node's jobs." });
  const [pen, cursor] = [canvas.getContext("2d"), h("i.cursor", { hidden: true })];
  const element = h(".tiles", canvas, cursor);
  let [groups, layout, place] = [[], null, null];

  const corner = (group, at) => {
    const { x, y, columns } = layout.blocks[group];
    return [x + (at % columns) * layout.across, y + Math.floor(at / columns) * layout.down];
  };
  const gap = () => Math.max(1, Math.min(6, Math.round(layout.down / 7)));

  function draw() {
    const [width, colours] = [element.clientWidth, new Map()];
    if (!width) return;
    // The canvas cannot read a variable, so an element resolves it.
    const colour = (name) => {
      if (!colours.has(name)) colours.set(name, (canvas.style.setProperty("color", `var(--${name})`), getComputedStyle(canvas).color));
      return colours.get(name);
    };
    layout = fit(groups, width);
    [canvas.width, canvas.height] = [width * devicePixelRatio, layout.height * devicePixelRatio];
    canvas.style.height = `${layout.height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `500 12px ${getComputedStyle(element).fontFamily}`;
    const [wide, high] = [layout.across - gap(), layout.down - gap()];
    const write = (text, x, y, room, ink) => {
      let shown = text.slice(0, 200);
      while (shown.length > 1 && pen.measureText(shown).width > room) shown = `${shown.slice(0, -2)}…`;
      pen.fillStyle = colour(ink);
      pen.fillText(shown, x, y);
    };
    const box = (ink, alpha, ...edges) => {
      [pen.fillStyle, pen.globalAlpha] = [colour(ink), alpha];
      if (high < 8) pen.fillRect(...edges);
      else (pen.beginPath(), pen.roundRect(...edges, Math.min(6, high / 5)), pen.fill());
      pen.globalAlpha = 1;
    };
    groups.forEach(({ label, tiles }, group) => {
      write(label, layout.blocks[group].x, layout.blocks[group].y - 9, layout.blocks[group].room, "muted");
      tiles.forEach(({ colour: ink, fill, level, name }, at) => {
        const [x, y] = corner(group, at);
        if (wide > high) {
          box(ink, { idle: 0.45, warn: 0.34, bad: 0.34 }[ink] ?? 0.16, x, y, wide, high);
          box(ink, ink === "idle" ? 1 : 0.3, x + 8, y + high - 9, wide - 16, 4);
          box(ink, 1, x + 8, y + high - 9, (wide - 16) * level, 4);
          write(name, x + 8, y + high / 2 + 1, wide - 16, "text");
        } else {
          if (fill < 1) box(ink, 0.28, x, y, wide, high);
          box(ink, 1, x, y + high * (1 - fill), wide, high * fill);
        }
      });
    });
  }

  function moveTo(group, at) {
    const isTile = groups[group]?.tiles[at] !== undefined;
    if (isTile && place?.group === group && place.at === at) return;
    cursor.hidden = !isTile;
    if (!isTile) return point((place = null));
    const [x, y] = corner(group, at);
    cursor.style.cssText = `left:${x}px;top:${y}px;width:${layout.across - gap()}px;height:${layout.down - gap()}px`;
    point((place = { group, at, x, y: y + layout.down }));
  }

  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    const places = layout.blocks.map(({ x, y, columns }, group) => {
      const [column, row] = [Math.floor((offsetX - x) / layout.across), Math.floor((offsetY - y) / layout.down)];
      return [group, column >= 0 && column < columns ? row * columns + column : -1];
    });
    moveTo(...(places.find(([group, at]) => groups[group].tiles[at]) ?? []));
  };
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && moveTo();
  canvas.onblur = () => moveTo();
  canvas.onfocus = () => place || moveTo(0, 0);
  canvas.onclick = () => place && choose(place);
  canvas.onkeydown = (event) => {
    if (event.key === "Enter") return canvas.onclick();
    if (event.key === "Escape") return moveTo();
    const { group, at } = place ?? { group: 0, at: 0 };
    const columns = layout.blocks[group]?.columns;
    const next = at + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (Number.isNaN(next)) return;
    event.preventDefault();
    if (groups[group]?.tiles[next]) moveTo(group, next);
    else if (next < 0 && group > 0) moveTo(group - 1, groups[group - 1].tiles.length - 1);
    else if (next > 0 && groups[group + 1]) moveTo(group + 1, 0);
  };
  addEventListener("resize", draw, { signal });
  addEventListener("themechange", draw, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  return { element, show: (shown) => void ((groups = shown), draw()) };
}
