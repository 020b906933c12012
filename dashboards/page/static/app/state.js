// All that the page shows. Views watch the parts that they draw.

import {schemeOf} from "../logic/scheme.js";

export const PAGE_SIZE = 20;

export const state = {
  // From the server.
  cards: [],
  problems: [],
  sides: [],  // The {card, mapper} of the chosen model, and of any that it is compared with.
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
  storageFault: "",  // Why some corrections are only in this tab's memory.
  // What the user has chosen.
  model: "",
  compare: "",
  view: "",  // Until one is chosen, it goes by the screen's width.
  zoom: "fit",
  order: "text",
  hideAgreeing: false,
  correcting: false,
  page: 0,
  selected: null,  // The indices {sentence, word, side}.
  picking: null,  // The word for which the next one chosen will be the head.
  panel: false,
  printing: false,
  // What the page has to say.
  busy: "",
  message: null,  // {text, isError, retry}
};

const watchers = [];
let isHeld = false;

function notify() {
  for (const watcher of watchers) {
    if (isHeld && watcher.draws) continue;
    if (watcher.keys.every((key, index) => state[key] === watcher.seen[index])) continue;
    watcher.seen = watcher.keys.map((key) => state[key]);
    watcher.act();
  }
}

// A watcher that `draws` nothing sees every change, even while the mouse is down.
export function watch(keys, act, {draws = true} = {}) {
  watchers.push({keys: keys.split(" "), seen: [], act, draws});
}

export function change(values) {
  Object.assign(state, values);
  notify();
}

// Nothing is redrawn while the mouse is down on it, or the click would be lost.
export function hold(wanted) {
  if (isHeld && !wanted) setTimeout(notify);
  isHeld = wanted;
}

export const say = (text) => change({message: {text}});
export const fail = (error, retry) => change({message: {text: error.message, isError: true, retry}});
export const viewOf = () => state.view || (matchMedia("(max-width: 40rem)").matches ? "table" : "tree");
