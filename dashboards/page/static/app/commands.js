// What the user can do to the selected word and its sentence. A command that cannot be done throws the reason.

import {checked, freeId} from "../logic/checks.js";
import * as cuts from "../logic/cuts.js";
import {lacksHeads, replaced} from "../logic/document.js";
import * as edits from "../logic/edits.js";
import {committed, redone, undone} from "../logic/history.js";
import {leftOut} from "../logic/provenance.js";
import {formsOf, listed, nextUnsure} from "../logic/reading.js";
import {commentOf, isChecked, wordsOf} from "../logic/sentence.js";
import {parseTokens} from "./server.js";
import {idOf, inChunks, readNewWords, refresh} from "./session.js";
import {PAGE_SIZE, change, say, state, viewOf} from "./state.js";

export const selectedSentence = () => state.doc.sentences[state.selected.sentence];
const selectedId = () => String(state.selected.word + 1);

// Turns to the page that has the word. A place past the end of its sentence means the last word.
export function select(place, values = {}) {
  const next = {...state, ...values}, sentence = next.doc?.sentences[place?.sentence];
  if (!sentence) return change({...values, selected: null});
  const word = Math.min(place.word, wordsOf(sentence).length - 1);
  const selected = {...place, word, side: viewOf() === "table" ? 0 : place.side};
  const page = Math.floor(listed({...next, selected}).indexOf(place.sentence) / PAGE_SIZE);
  change({...values, selected, page});
}

function commit(doc, place = state.selected, picking = null) {
  const values = {...committed(state, doc), unsaved: true, picking, message: null};
  select(place, values);
  readNewWords();
}

function travel(step, name) {
  if (!step) return say(`There is nothing to ${name}.`);
  select(step.selected, {...step, unsaved: step.doc.edited, picking: null, message: null});
  readNewWords();
}

function editWord(edit, ...rest) {
  commit(replaced(state.doc, state.selected.sentence, 1, edit(selectedSentence(), selectedId(), ...rest)));
}

export const undo = () => travel(undone(state), "undo");
export const redo = () => travel(redone(state), "redo");
export const setHead = (head) => editWord(edits.setHead, head, state.scheme);
export const setColumn = (column, typed) => editWord(edits.setColumn, column, typed);
export const toggleFeature = (feature) => editWord(edits.toggleFeature, feature);
export const toggleFixed = () => editWord(edits.toggleFixed);
export const splitWord = (typed, withinToken) => editWord(cuts.splitWord, typed, withinToken);
export const joinWords = () => editWord(cuts.joinWords);

export function startPicking() {
  change({picking: state.selected, message: {text: "Choose the head: click it, or move to it and press Enter."}});
}

// Makes the word at `place` the head of the word at `dependent`. If that is refused, picking goes on.
export function pickHead(dependent, place) {
  change({selected: dependent});
  if (place.sentence !== dependent.sentence) throw new Error("A head must be in the same sentence.");
  setHead(String(place.word + 1));
}

export function splitSentence() {
  const {doc, selected: {sentence}, scheme} = state;
  const name = freeId(`${commentOf(selectedSentence(), "sent_id") ?? sentence + 1}b`, doc.sentences);
  const halves = cuts.splitSentence(selectedSentence(), selectedId(), name, scheme);
  commit(replaced(doc, sentence, 1, ...halves), {sentence: sentence + 1, word: 0, side: 0});
}

// The selection, if it is in this sentence, or else the sentence's first word.
const within = (sentence) => (state.selected?.sentence === sentence ? state.selected : {sentence, word: 0, side: 0});

export function joinSentences(index) {
  const [first, second] = state.doc.sentences.slice(index, index + 2);
  commit(replaced(state.doc, index, 2, cuts.joinSentences(first, second)), within(index));
}

export function toggleChecked(index) {
  const {doc, scheme} = state, sentence = doc.sentences[index];
  const next = isChecked(sentence) ? leftOut(sentence) : checked(doc.sentences, index, scheme);
  commit(replaced(doc, index, 1, next), within(index));
}

export function goToUnsure() {
  const place = nextUnsure(state);
  if (place) select(place, {panel: true, message: null});
  else say("No unsure word is left.");
}

// The chosen model, or else one of its domain that can keep the arcs that these sentences have fixed.
export function keeperFor(sentences) {
  const {card} = state.sides[0];
  if (card.keeps_arcs || !sentences.some((sentence) => sentence.rows.some((row) => row.fixed))) return card;
  return state.cards.find((other) => other.domain === card.domain && other.keeps_arcs);
}

// A sentence that is corrected while the model works keeps that correction instead.
function parseAround(sentences) {
  change({message: null});
  refresh(async (signal) => {
    const card = keeperFor(sentences), parses = new Map();
    if (!card) {
      const remedy = "Start the server with `--alias keeps-arcs` too, or with a compact model.";
      throw new Error(`A ${state.sides[0].card.family} model cannot keep the arcs that you have fixed. ${remedy}`);
    }
    await inChunks(sentences, async (chunk) => {
      const parsed = await parseTokens({card, mapper: true}, signal, chunk.map(formsOf), chunk.map(edits.keptOf));
      for (const [index, sentence] of chunk.entries()) {
        parses.set(sentence, edits.withParse(sentence, parsed[index], card.synthetic));
      }
    });
    const isCurrent = state.doc?.sentences.some((sentence) => parses.has(sentence));
    if (!isCurrent) return say("Your later change was kept instead.");
    const reparsed = state.doc.sentences.map((sentence) => parses.get(sentence) ?? sentence);
    commit({...state.doc, edited: true, sentences: reparsed}, state.selected, state.picking);
    say(`Parsed again by ${idOf(card)}, around the fixed arcs.`);
  });
}

export const parseAgain = (index) => parseAround([state.doc.sentences[index]]);
export const fillHeads = () => parseAround(state.doc.sentences.filter(lacksHeads));

// To the next or the previous sentence that is shown, at this word.
export function stepSentence(step, word = 0) {
  const order = listed(state), sentence = order[order.indexOf(state.selected.sentence) + step];
  if (sentence !== undefined) select({...state.selected, sentence, word});
}

export function stepWord(step) {
  const word = state.selected.word + step;
  if (wordsOf(selectedSentence())[word]) select({...state.selected, word});
  else stepSentence(step, step > 0 ? 0 : Infinity);
}
