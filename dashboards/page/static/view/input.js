// Turns clicks on words, and keys, into commands.

import * as commands from "../app/commands.js";
import {change, hold, state, viewOf} from "../app/state.js";
import {isRightToLeft, wordsOf} from "../logic/sentence.js";
import {byId, reporting} from "./dom.js";
import {focusSelected} from "./list.js";
import {closePanel, focusField} from "./panel.js";
import {cancelPending, guardPending, settlePending} from "./pending.js";
import {keyOf, placeOf} from "./words.js";

const ofSentence = (command) => () => command(state.selected.sentence);
const FIELDS = {h: "head", l: "deprel", t: "upos", x: "xpos", f: "feats", m: "lemma", s: "parts"};
const CORRECTING = {
  g: commands.startPicking, r: () => commands.setHead("0"), k: commands.toggleFixed, j: commands.joinWords,
  b: commands.splitSentence, J: ofSentence(commands.joinSentences), p: ofSentence(commands.parseAgain),
  c: ofSentence(commands.toggleChecked), z: commands.undo, y: commands.redo, Z: commands.redo,
};

// In a table, the left and right arrows are left to scroll it.
function moves() {
  const isTree = viewOf() === "tree", right = isRightToLeft(wordsOf(commands.selectedSentence())) ? -1 : 1;
  const down = isTree ? commands.stepSentence : commands.stepWord;
  return {
    ...isTree && {ArrowRight: () => commands.stepWord(right), ArrowLeft: () => commands.stepWord(-right)},
    ArrowDown: () => down(1), ArrowUp: () => down(-1),
    Home: () => commands.select({...state.selected, word: 0}),
    End: () => commands.select({...state.selected, word: Infinity}),
    v: () => state.sides[1] && change({selected: {...state.selected, side: 1 - state.selected.side}}),
    n: commands.goToUnsure,
  };
}

// With a layout that has no Latin letters, a key means what it would on a US keyboard. Caps Lock does not count.
function keyFrom({key = "", code, shiftKey}) {
  const letter = /^[a-z]$/i.test(key) ? key : /^[^ -~]$/u.test(key) && /^Key(.)$/.exec(code)?.[1];
  return letter ? letter[shiftKey ? "toUpperCase" : "toLowerCase"]() : key;
}

function activate(place, isPicking) {
  const dependent = state.picking ?? (isPicking && state.selected);
  if (state.correcting && dependent && !dependent.side) commands.pickHead(dependent, place);
  else change({selected: place, panel: true});
}

// A command that has to wait until no other correction is half made.
function whenSettled(command) {
  return command && (() => {
    settlePending();
    command();
  });
}

function commandFor(event, node) {
  const key = keyFrom(event), mayCorrect = state.correcting && node && !state.selected.side;
  if (event.altKey || document.querySelector("dialog[open]")) return null;
  if (key === "Escape" && (state.typed || state.picking)) return cancelPending;
  if (key === "Escape") return state.panel ? closePanel : null;
  if (event.ctrlKey || event.metaKey) {
    const isUndoOrRedo = state.correcting && /^[zyZ]$/.test(key) && !event.target.matches("input, textarea");
    return isUndoOrRedo && whenSettled(CORRECTING[key]);
  }
  if (!node) return null;
  if (key === "Enter" || key === " ") return () => activate(placeOf(node), false);
  if (mayCorrect && FIELDS[key]) return whenSettled(() => focusField(FIELDS[key]));
  return moves()[key] ?? (mayCorrect && whenSettled(CORRECTING[key]));
}

// The focus follows the selection, unless it was outside the list or has gone to a field.
function onKey(event) {
  const node = event.target.closest(".word");
  if (node && (!state.selected || keyOf(state.selected) !== node.dataset.key)) change({selected: placeOf(node)});
  const command = commandFor(event, node);
  if (!command) return;
  event.preventDefault();
  command();
  if (node && !byId("panel").contains(document.activeElement)) focusSelected();
}

function onClick(event) {
  const node = event.target.closest(".word, .arc");
  if (!node) return;
  activate(placeOf(node), event.shiftKey);
  focusSelected();
}

export function listen() {
  const list = byId("sentences");
  addEventListener("keydown", reporting(onKey));
  list.onclick = reporting(onClick);
  list.addEventListener("keyup", ({key, target}) => {
    if (key === "Tab" && target.matches(".word")) change({selected: placeOf(target)});
  });
  addEventListener("mousedown", ({button, target}) => {
    hold(!button && Boolean(target.closest(".word, .arc, button")));
  }, true);
  for (const name of ["mouseup", "keydown", "dragend"]) addEventListener(name, () => hold(false), true);
  guardPending();  // It may change the document at a mouse press, so it must come after the hold.
}
