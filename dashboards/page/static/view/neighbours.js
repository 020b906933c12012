// A word's nearest training words, for the model whose tree it is in.

import {ask} from "../app/server.js";
import {byId, html} from "./dom.js";
import {isolated} from "./words.js";

let asking = new AbortController(), shown = "";

const row = (title, text) => [html("dt", {}, title), html("dd", {}, text)];
const listing = (found) => found.map(({word}) => isolated(word)).join(", ") || "It has no such vector.";

// Only the latest word's answer is shown.
export async function showNeighbours({card, mapper}, word) {
  const wanted = JSON.stringify([card.model, mapper, word]), list = byId("neighbours");
  if (wanted === shown) return;
  shown = wanted;
  asking.abort();
  const {signal} = asking = new AbortController(), near = `Near “${isolated(word)}”`;
  const show = (initial, mapped) => list.replaceChildren(
    ...row(`${near} in the pretrained vectors`, initial), ...row(`${near} as the parser sees it`, mapped));
  show("…", "…");
  try {
    const found = await ask(card, "v1/neighbours", signal, {word, mapper, count: 8});
    show(listing(found.initial), listing(found.mapped));
  } catch (error) {
    if (signal.aborted) return;
    shown = "";
    list.replaceChildren(...row("No neighbours", error.message));
  }
}
