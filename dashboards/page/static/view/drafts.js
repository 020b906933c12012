// Lists the drafts that are not open, and says when the browser cannot keep one.

import {discard, reopen} from "../app/draft.js";
import {state, watch} from "../app/state.js";
import {byId, counted, html, redraw} from "./dom.js";

function drawDraft(summary) {
  const time = new Date(summary.savedAt).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "medium"});
  const changes = `${summary.changed.toLocaleString("en")} of ${counted(summary.sentences, "sentence")} changed`;
  const discardIfSure = async () => {
    if (confirm(`Discard your corrections of ${summary.title}? This cannot be undone.`)) await discard(summary);
  };
  const button = (name, onclick) =>
    html("button", {"data-key": `${summary.id} ${name}`, "aria-label": `${name} ${summary.title}`, onclick}, name);
  const facts = html("span", {class: "facts"}, `${changes} · ${time}`);
  return html("li", {class: "top"},
    html("p", {}, html("bdi", {}, summary.title), " ", facts),
    html("div", {class: "actions"}, button("Reopen", () => reopen(summary)), button("Discard", discardIfSure)));
}

function drawList(boxId, listId, summaries) {
  byId(boxId).hidden = !summaries.length;
  redraw(byId(listId), summaries.map(drawDraft));
}

export function showDrafts() {
  watch("drafts", () => {
    drawList("drafts", "draft-list", state.drafts.filter((summary) => summary.unsaved));
    drawList("downloaded", "downloaded-list", state.drafts.filter((summary) => !summary.unsaved));
  });
  watch("storageFault", () => {
    byId("unstored").hidden = !state.storageFault;
    byId("storage-fault").textContent = state.storageFault;
  });
}
