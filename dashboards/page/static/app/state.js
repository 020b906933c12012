// All that the page shows. Views watch the parts that they draw.
//
// A word's "place" is {sentence, word, side}: the index of its sentence, its index there, and the side whose tree it is
// in. Side 0 is the chosen model's, and side 1 is that of any model that it is compared with.

import {schemeOf} from "../logic/scheme.js";

export const PAGE_SIZE = 20;  // The number of sentences on a page.

export const state = {
  // What the server has said.
  cards: [],  // The description of each model that it serves.
  problems: [],
  sides: [],  // A {card, mapper} for each side. `mapper` says whether the model's mapper is used.
  readings: [],
  scheme: schemeOf(),
  needsToken: false,

  // What is open.
  text: "The barista burnt my cappuccino and overcharged us, lol.",
  doc: null,
  past: [],
  future: [],
  unsaved: false,  // Whether there are corrections that have not been downloaded.
  typed: null,  // The {field, text} that has been typed for the selected word, and is not yet in the document.

  // What the browser keeps.
  drafts: [],  // The summaries of other documents with corrections.
  storageFault: "",  // The reason why some corrections are only in this tab's memory.

  // What the user has chosen.
  lines: false,  // Whether each line of a text is one sentence.
  model: "",
  compare: "",
  view: "",  // Until a view is chosen, the screen's width decides.
  zoom: "fit",
  order: "text",
  hideAgreeing: false,
  correcting: false,
  page: 0,
  selected: null,  // The place of the selected word.
  picking: null,  // The place of a word whose head will be the next word that is chosen.
  panel: false,
  printing: false,

  // What the page has to say.
  busy: "",
  message: null,  // {text, isError, retry}
};

const watchers = [];
let isDrawingHeld = false;

function notify() {
  for (const watcher of watchers) {
    if (isDrawingHeld && watcher.draws) continue;
    const values = watcher.keys.map((key) => state[key]);
    if (values.every((value, index) => value === watcher.lastValues[index])) continue;
    watcher.lastValues = values;
    watcher.act();
  }
}

// Calls `act` whenever one of these keys of the state has changed. `keys` has spaces between their names.
// A watcher that `draws` nothing sees every change at once, even while drawing is held.
export function watch(keys, act, {draws = true} = {}) {
  watchers.push({keys: keys.split(" "), lastValues: [], act, draws});
}

export function change(values) {
  Object.assign(state, values);
  notify();
}

// Nothing may be redrawn while the mouse is down on it, or the click would be lost.
export function holdDrawing(isHeld) {
  if (isDrawingHeld && !isHeld) setTimeout(notify);
  isDrawingHeld = isHeld;
}

export const say = (text) => change({message: {text}});

// Shows an error. If there is a function to `retry`, a button calls it.
export const fail = (error, retry) => change({message: {text: error.message, isError: true, retry}});

// Returns "tree" or "table".
export function currentView() {
  if (state.view) return state.view;
  return matchMedia("(max-width: 40rem)").matches ? "table" : "tree";
}
