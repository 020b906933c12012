// The panel's fields. What is typed in one is `state.typed` until it is in the document, or the user cancels it.

import * as commands from "../app/commands.js";
import {change, state} from "../app/state.js";
import {autocomplete} from "../logic/scheme.js";
import {wordsOf} from "../logic/sentence.js";
import {byId, reporting} from "./dom.js";
import {focusSelected} from "./list.js";

const selectedWords = () => wordsOf(commands.selectedSentence());
const selectedWord = () => selectedWords()[state.selected.word];

// For each column whose field offers choices, a function that returns them for a word.
const CHOICES = {
  head: () => ["0 root", ...selectedWords().map((word) => `${word.id} ${word.form}`)],
  deprel: (word) => state.scheme.labelsFor(word.head),
  upos: () => state.scheme.tags,
  xpos: (word) => state.scheme.xposFor(word.upos),
};
const COLUMNS = [...Object.keys(CHOICES), "feats", "lemma"];
const FIELDS = [...COLUMNS, "parts"];  // In the field `parts`, the user types the words into which one is split.

const valueOf = (word, field) => (field === "parts" ? word.form : word[field]);

// Returns the id of a head that was typed as its number or its form. Other text is returned for `setHead` to refuse.
function headFrom(typed) {
  const number = /^\d+(?= |$)/.exec(typed);
  if (number) return number[0];
  const matches = selectedWords().filter((word) => word.form.toLowerCase() === typed.toLowerCase());
  if (matches.length > 1) {
    const ids = new Intl.ListFormat("en-GB").format(matches.map((word) => word.id));
    throw new Error(`“${typed}” stands more than once, as words ${ids}. Type the number of the one that you mean.`);
  }
  return matches[0]?.id ?? typed;
}

// Only a lemma and features can be removed by emptying their field. In the others, that asks for no change.
// Typing the head or the label that a word has already is no change to its tree, but it does fix that value.
function noteTyping(field) {
  const text = byId(field).value.trim();
  const mayBeEmpty = field === "lemma" || field === "feats";
  const hasEffect = field === "head" || field === "deprel" || text !== valueOf(selectedWord(), field);
  change({typed: hasEffect && (text !== "" || mayBeEmpty) ? {field, text} : null});
}

// Runs the command that puts what was typed into the document. If that is refused, the text stays in its field.
function applyTyped(command) {
  try {
    command();
  } catch (error) {
    if (state.typed) change({typed: {...state.typed, isRefused: true}});
    throw error;
  }
  change({typed: null});
}

// Puts whatever has been typed into the document, or throws the reason why it cannot.
export function confirmTyped() {
  if (!state.typed) return;
  const {field, text} = state.typed;
  applyTyped(() => {
    if (field === "parts") throw new Error(`“${text}” has not been split yet. Press one of the two Split buttons.`);
    if (field === "head") {
      commands.setHead(headFrom(text));
    } else {
      const choices = CHOICES[field]?.(selectedWord()) ?? [];
      commands.setColumn(field, autocomplete(text, choices));
    }
  });
}

// A field with choices is empty while it has the focus, because a browser offers only those that match its text.
function wireColumn(column) {
  const input = byId(column);
  input.onfocus = () => {
    if (state.typed) return;
    if (CHOICES[column]) input.value = "";
    else input.select();
  };
  input.onchange = reporting(() => {
    confirmTyped();
    input.value = selectedWord()[column];
  });
  input.onkeydown = reporting((event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") confirmTyped();
    else if (state.typed) change({typed: null, message: null});
    focusSelected();
  });
}

export function wireFields() {
  for (const field of FIELDS) {
    const input = byId(field);
    input.oninput = () => noteTyping(field);
    input.onblur = () => {
      if (state.selected && state.typed?.field !== field) input.value = valueOf(selectedWord(), field);
    };
  }
  COLUMNS.forEach(wireColumn);
  byId("split").onsubmit = reporting((event) => {
    event.preventDefault();
    const withinToken = event.submitter?.id === "within";
    applyTyped(() => commands.splitWord(byId("parts").value, withinToken));
    focusSelected();
  });
}

export function drawFields(word) {
  for (const field of FIELDS) {
    const input = byId(field);
    const isTyped = state.typed?.field === field;
    input.placeholder = valueOf(word, field);
    input.setAttribute("aria-invalid", Boolean(isTyped && state.typed.isRefused));
    if (!isTyped && input !== document.activeElement) input.value = valueOf(word, field);
    if (!state.typed) input.list?.replaceChildren(...CHOICES[field](word).map((choice) => new Option(choice)));
  }
}
