// `logic/` has the rules of reading and correcting, and needs no browser. `app/` holds the state and talks to the
// server. `view/` draws the state, and turns events into commands.

import {keepDraft} from "./app/draft.js";
import {poll, start} from "./app/session.js";
import {showControls} from "./view/controls.js";
import {showDrafts} from "./view/drafts.js";
import {listen} from "./view/input.js";
import {showList} from "./view/list.js";
import {showPanel} from "./view/panel.js";
import {showSuggestions} from "./view/suggestion.js";
import {showTakeaway} from "./view/takeaway.js";

const POLL_MILLISECONDS = 15_000;

await keepDraft();
showControls();
showDrafts();
showList();
showPanel();
showSuggestions();
showTakeaway();
listen();
start();
document.querySelector("main").hidden = false;

setInterval(() => {
  if (!document.hidden) poll();
}, POLL_MILLISECONDS);
addEventListener("focus", poll);
