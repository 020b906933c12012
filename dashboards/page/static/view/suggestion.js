// Takes the user through an audited file: it opens at the likeliest error, and the panel offers each suggestion.

import * as commands from "../app/commands.js";
import {state, watch} from "../app/state.js";
import {wordsOf} from "../logic/sentence.js";
import {doubtedPlaces} from "../logic/suggestions.js";
import {byId, counted, reporting} from "./dom.js";
import {focusSelected} from "./list.js";
import {isolate} from "./words.js";

const COLUMN_NAMES = {head: "head", deprel: "label", upos: "tag", feats: "features", lemma: "lemma"};

let openedSource = null;  // The text of the file that was last opened at its likeliest error.

function describe({column, value}) {
  const words = wordsOf(commands.selectedSentence());
  const nameHead = (id) => (id === "0" ? "the root" : `${id} ${words[id - 1]?.form ?? ""}`);
  const [suggested, annotated] = [value, words[state.selected.word][column]]
    .map((text) => isolate(column === "head" ? nameHead(text) : text));
  if (suggested === annotated) return `The ${COLUMN_NAMES[column]} is now ${suggested}, as the audit suggests.`;
  return `The audit suggests the ${COLUMN_NAMES[column]} ${suggested}, in place of ${annotated}.`;
}

function drawSuggestion() {
  const suggestion = state.correcting ? commands.selectedSuggestion() : undefined;
  byId("suggestion").hidden = !suggestion;
  if (suggestion) byId("suggested").textContent = describe(suggestion);
}

function followDocument() {
  const {doc} = state;
  const count = doc ? doubtedPlaces(doc).length : 0;
  byId("doubted").hidden = !count;
  byId("doubted").textContent = `Next of ${counted(count, "likely error")}`;
  if (count && doc.source !== openedSource) {
    queueMicrotask(() => {  // The state is still being changed.
      commands.goToDoubted();
      focusSelected();
    });
  }
  openedSource = doc?.source;
}

export function showSuggestions() {
  watch("doc selected correcting", drawSuggestion);
  watch("doc", followDocument);
  const commandsById = {
    accept: commands.acceptSuggestion,
    reject: commands.dismissSuggestion,
    doubted: commands.goToDoubted,
  };
  for (const [id, command] of Object.entries(commandsById)) {
    byId(id).onclick = reporting(() => {
      command();
      focusSelected();
    });
  }
}
