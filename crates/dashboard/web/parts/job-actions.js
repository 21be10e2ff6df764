// Holding, releasing and cancelling, for those who may.

import { ask } from "../api.js";
import { h, update } from "../dom.js";

export function jobActions(id, onChange) {
  const [offered, outcome] = [h(".tools"), h(".findings", { role: "alert" })];
  async function act(action) {
    const error = await ask("act", { id, action }, "POST").then(() => null, (it) => it);
    update(outcome, error && h("p.finding.problem", h("b", "Not done"), h("span", error.message)));
    onChange();
  }
  const answers = [h("button", "Keep it"), h("button.danger", { onclick: () => act("cancel") }, "Cancel it")];
  const dialog = h("dialog", { "aria-label": "Cancel" }, h("h2", `Cancel job ${id}?`), h("p", "This cannot be undone."), h("form", { method: "dialog" }, answers));

  function follow({ job, states, isHeld, may }) {
    const toggle = may.hold && states.PENDING && h("button", { onclick: () => act(isHeld ? "release" : "hold") }, isHeld ? "Release" : "Hold");
    update(offered, toggle, may.cancel && job.phase !== "ended" && h("button.danger", { onclick: () => dialog.showModal() }, "Cancel…"));
  }
  return { buttons: h("", offered, dialog), outcome, follow, withdraw: () => update(offered) };
}
