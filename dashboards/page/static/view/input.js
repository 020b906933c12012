// Turns clicks on words, and keys, into commands.

import * as commands from "../app/commands.js";
import {change, currentView, holdDrawing, state} from "../app/state.js";
import {isRightToLeft, wordsOf} from "../logic/sentence.js";
import {byId, reporting} from "./dom.js";
import {focusSelected} from "./list.js";
import {closePanel, focusField} from "./panel.js";
import {cancelPending, guardPending, settlePending} from "./pending.js";
import {download} from "./takeaway.js";
import {placeKey, placeOf} from "./words.js";

// The keys that go to a field of the panel.
const FIELD_KEYS = {h: "head", l: "deprel", t: "upos", x: "xpos", f: "feats", m: "lemma", s: "parts"};

// The keys that make a correction at once.
const CORRECTION_KEYS = {
  g: commands.startPicking,
  r: () => commands.setHead("0"),
  k: commands.toggleFixed,
  j: commands.joinWords,
  b: commands.splitSentence,
  J: () => commands.joinSentences(state.selected.sentence),
  p: () => commands.parseAgain(state.selected.sentence),
  c: () => commands.toggleChecked(state.selected.sentence),
  a: commands.acceptSuggestion,
  d: commands.dismissSuggestion,
  z: commands.undo,
  y: commands.redo,
  Z: commands.redo,
};

function switchSide() {
  if (state.sides[1]) change({selected: {...state.selected, side: 1 - state.selected.side}});
}

// Returns the commands that move the selection, by their keys. In a table, left and right are left to scroll it.
function movementKeys() {
  const keys = {
    Home: () => commands.select({...state.selected, word: 0}),
    End: () => commands.select({...state.selected, word: Infinity}),
    v: switchSide,
    n: commands.goToUnsure,
    e: commands.goToDoubted,
  };
  if (currentView() === "tree") {
    const rightwards = isRightToLeft(wordsOf(commands.selectedSentence())) ? -1 : 1;
    keys.ArrowRight = () => commands.stepWord(rightwards);
    keys.ArrowLeft = () => commands.stepWord(-rightwards);
    keys.ArrowDown = () => commands.stepSentence(1);
    keys.ArrowUp = () => commands.stepSentence(-1);
  } else {
    keys.ArrowDown = () => commands.stepWord(1);
    keys.ArrowUp = () => commands.stepWord(-1);
  }
  return keys;
}

// Returns the Latin letter of a key, if it has one. In a layout with other letters, it is that of a US keyboard.
function latinLetterOf({key = "", code}) {
  if (/^[a-z]$/i.test(key)) return key;
  const isOtherCharacter = /^[^ -~]$/u.test(key);
  return isOtherCharacter ? /^Key(.)$/.exec(code)?.[1] : undefined;
}

// Returns the name of the key that was pressed. A letter is a capital only with Shift, and not with Caps Lock.
function keyOf(event) {
  const letter = latinLetterOf(event);
  if (!letter) return event.key ?? "";
  return event.shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

// Acts on a word that the user has chosen: it becomes a head if one is being picked, and otherwise it is selected.
// With `asHeadOfSelected`, it becomes the selected word's head even if no picking was started.
function chooseWord(place, asHeadOfSelected) {
  const dependent = state.picking ?? (asHeadOfSelected ? state.selected : null);
  if (state.correcting && dependent?.side === 0) commands.pickHead(dependent, place);
  else change({selected: place, panel: true});
}

// Returns a command that first makes any correction that is half made.
function afterSettling(command) {
  return () => {
    settlePending();
    command();
  };
}

// Returns the command for a key, or null if it has none. `wordNode` is the word that has the focus, if one does.
function commandFor(event, wordNode) {
  const key = keyOf(event);
  if (event.altKey || document.querySelector("dialog[open]")) return null;
  if (key === "Escape") {
    if (state.typed || state.picking) return cancelPending;
    return state.panel ? closePanel : null;
  }
  if (event.ctrlKey || event.metaKey) {
    if (key === "s" && state.doc) return afterSettling(download);
    const isUndoOrRedo = state.correcting && /^[zyZ]$/.test(key) && !event.target.matches("input, textarea");
    return isUndoOrRedo ? afterSettling(CORRECTION_KEYS[key]) : null;
  }

  if (!wordNode) return null;
  if (key === "Enter" || key === " ") return () => chooseWord(placeOf(wordNode), false);
  const movement = movementKeys()[key];
  if (movement) return movement;
  if (!state.correcting || state.selected.side !== 0) return null;
  if (FIELD_KEYS[key]) return afterSettling(() => focusField(FIELD_KEYS[key]));
  return CORRECTION_KEYS[key] ? afterSettling(CORRECTION_KEYS[key]) : null;
}

function onKeyDown(event) {
  const wordNode = event.target.closest(".word");
  const isSelected = state.selected && placeKey(state.selected) === wordNode?.dataset.key;
  if (wordNode && !isSelected) change({selected: placeOf(wordNode)});
  const command = commandFor(event, wordNode);
  if (!command) return;
  event.preventDefault();
  command();
  // The focus follows the selection, unless it was outside the list or has gone to a field.
  if (wordNode && !byId("panel").contains(document.activeElement)) focusSelected();
}

function onClick(event) {
  const node = event.target.closest(".word, .arc");
  if (!node) return;
  chooseWord(placeOf(node), event.shiftKey);
  focusSelected();
}

function holdDrawingDuringClicks() {
  addEventListener("mousedown", ({button, target}) => {
    holdDrawing(button === 0 && Boolean(target.closest(".word, .arc, button")));
  }, {capture: true});
  for (const type of ["mouseup", "keydown", "dragend"]) {
    addEventListener(type, () => holdDrawing(false), {capture: true});
  }
}

export function listen() {
  const list = byId("sentences");
  addEventListener("keydown", reporting(onKeyDown));
  list.onclick = reporting(onClick);
  list.addEventListener("keyup", ({key, target}) => {
    if (key === "Tab" && target.matches(".word")) change({selected: placeOf(target)});
  });
  holdDrawingDuringClicks();
  guardPending();  // It may change the document at a mouse press, so its listener must come after the hold's.
}
