// Lists a word's nearest training words, for the model whose tree it is in.

import {askModel} from "../app/server.js";
import {byId, html} from "./dom.js";
import {isolate} from "./words.js";

const NEIGHBOUR_COUNT = 8;

let runningRequest = new AbortController();
let shownKey = "";  // It identifies the model and the word whose neighbours are shown, or are on their way.

// Fills the list of definitions from pairs of a title and a text.
function drawEntries(entries) {
  const nodes = entries.flatMap(([title, text]) => [html("dt", {}, title), html("dd", {}, text)]);
  byId("neighbours").replaceChildren(...nodes);
}

function drawNeighbours(word, initial, mapped) {
  const near = `Near “${isolate(word)}”`;
  drawEntries([[`${near} in the pretrained vectors`, initial], [`${near} as the parser sees it`, mapped]]);
}

const listWords = (neighbours) => neighbours.map(({word}) => isolate(word)).join(", ") || "It has no such vector.";

// Only the answer for the latest word is shown.
export async function showNeighbours({card, mapper}, word) {
  const key = JSON.stringify([card.model, mapper, word]);
  if (key === shownKey) return;
  shownKey = key;
  runningRequest.abort();
  runningRequest = new AbortController();
  const {signal} = runningRequest;
  drawNeighbours(word, "…", "…");
  try {
    const {initial, mapped} = await askModel(card, "v1/neighbours", signal, {word, mapper, count: NEIGHBOUR_COUNT});
    drawNeighbours(word, listWords(initial), listWords(mapped));
  } catch (error) {
    if (signal.aborted) return;
    shownKey = "";
    drawEntries([["No neighbours", error.message]]);
  }
}
