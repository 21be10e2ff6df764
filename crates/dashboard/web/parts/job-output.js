// The end of a job's output, as it grows.

import { poll } from "../api.js";
import { card, choice, h, update } from "../dom.js";

const MAX_CHARACTERS = 500_000;
/** A reader that is further behind than this skips to the end. */
const MAX_BEHIND_BYTES = 1 << 20;

/** As a terminal would leave it, without colours, and with only the last state of a progress bar. */
const plain = (text) =>
  text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");

export function jobOutput(signal) {
  const [tools, path, screen] = [h(".tools"), h("code.muted.note"), h("pre.output", { tabindex: 0, role: "region", "aria-label": "Output" })];
  const element = card("Output", [path, tools], screen);
  let [id, attempt, stream, offset, text, refresh] = [null, null, "output", null, "", null];

  function write(shown) {
    const isAtEnd = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 24;
    update(screen, shown);
    if (isAtEnd) screen.scrollTop = screen.scrollHeight;
  }
  function show(chunk) {
    // The file has been replaced, or is growing faster than anyone can read.
    if (offset !== null && (chunk.size < offset || chunk.size - chunk.next > MAX_BEHIND_BYTES)) return (offset = null), 0;
    if (offset === null) text = chunk.offset > 0 ? "… " : "";
    [offset, text] = [chunk.next, (text + chunk.text).slice(-MAX_CHARACTERS)];
    update(path, chunk.path);
    const streams = [["output", "Output"], ["errors", "Errors"]];
    update(tools, !chunk.isShared && choice("Stream", streams, stream, (chosen) => (([stream, offset] = [chosen, null]), refresh())));
    write(plain(text) || h("span.muted", chunk.isMissing ? "The file is not there." : "Nothing has been written."));
    return chunk.isLast ? Infinity : chunk.size - chunk.next > 3 ? 0 : 1;
  }

  function follow({ job, hasScript, restarts }) {
    element.hidden = !hasScript || job.phase === "waiting" || !job.start;
    if (element.hidden || (id === job.id && attempt === restarts)) return;
    if (id === null && job.state === "FAILED") stream = "errors";
    [id, attempt, offset] = [job.id, restarts, null];
    if (refresh) return refresh();
    const refused = (error) => write(h("span.muted", `It is not shown: ${error.message}.`));
    refresh = poll(signal, { name: "output", query: () => ({ id, stream, offset }), seconds: 5, show, refused });
  }
  return { element, follow };
}
