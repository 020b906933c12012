// What the user can do to the selected word and its sentence. A command that cannot be done throws the reason.

import {freeId, markChecked, problemOfFixedArcs, problemsOf} from "../logic/checks.js";
import * as cuts from "../logic/cuts.js";
import {lacksHeads, replaceSentences} from "../logic/document.js";
import * as edits from "../logic/edits.js";
import {afterEdit, afterRedo, afterUndo} from "../logic/history.js";
import {guessedIds, leaveOutOfTraining} from "../logic/provenance.js";
import {formsOf, nextUnsure, shownIndices} from "../logic/reading.js";
import {commentOf, isChecked, wordsOf} from "../logic/sentence.js";
import * as suggestions from "../logic/suggestions.js";
import {parseTokens} from "./server.js";
import {idOf, inChunks, readNewWords, refresh} from "./session.js";
import {PAGE_SIZE, change, currentView, say, state} from "./state.js";

export const selectedSentence = () => state.doc.sentences[state.selected.sentence];
const selectedId = () => String(state.selected.word + 1);
const firstWordOf = (sentence) => ({sentence, word: 0, side: 0});

// Selects a word and turns to its page, in one change with any other `values` of the state.
// A place past the end of its sentence means the last word.
export function select(place, values = {}) {
  const next = {...state, ...values};
  const sentence = next.doc?.sentences[place?.sentence];
  if (!sentence) {
    change({...values, selected: null});
    return;
  }
  const word = Math.min(place.word, wordsOf(sentence).length - 1);
  const side = currentView() === "table" ? 0 : place.side;
  const selected = {...place, word, side};
  const position = shownIndices({...next, selected}).indexOf(place.sentence);
  change({...values, selected, page: Math.floor(position / PAGE_SIZE)});
}

// Shows an edited document, as a step that can be undone.
function commit(doc, place = state.selected, picking = null) {
  select(place, {...afterEdit(state, doc), unsaved: true, picking, message: null});
  readNewWords();
}

// Goes to the `step` of the history that an undo or a redo leads to, if there is one.
function goToStep(step, verb) {
  if (!step) {
    say(`There is nothing to ${verb}.`);
    return;
  }
  select(step.selected, {...step, unsaved: step.doc.edited, picking: null, message: null});
  readNewWords();
}

// Applies a function of a sentence, a word's id and any `options` to the selected word.
function editWord(edit, ...options) {
  const edited = edit(selectedSentence(), selectedId(), ...options);
  commit(replaceSentences(state.doc, state.selected.sentence, 1, edited));
}

export const undo = () => goToStep(afterUndo(state), "undo");
export const redo = () => goToStep(afterRedo(state), "redo");
export const setHead = (head) => editWord(edits.setHead, head, state.scheme);
export const setColumn = (column, typed) => editWord(edits.setColumn, column, typed);
export const toggleFeature = (feature) => editWord(edits.toggleFeature, feature);
export const toggleFixed = () => editWord(edits.toggleFixed);

// Splits or joins at the selected word. No rule can know the new word's lemma, so the user is asked to check it.
function cutWord(cut, ...options) {
  editWord(cut, ...options);
  const {form, lemma} = wordsOf(selectedSentence())[state.selected.word];
  if (lemma !== "_") say(`“${form}” has the lemma “${lemma}”. If that is wrong, change it under Lemma.`);
}

export const splitWord = (typed, withinToken) => cutWord(cuts.splitWord, typed, withinToken);
export const joinWords = () => cutWord(cuts.joinWords);

export function startPicking() {
  change({picking: state.selected, message: {text: "Choose the head: click it, or move to it and press Enter."}});
}

// Makes the word at the place `head` the head of the word at `dependent`. If that is refused, picking goes on.
export function pickHead(dependent, head) {
  change({selected: dependent});
  if (head.sentence !== dependent.sentence) throw new Error("A head must be in the same sentence.");
  setHead(String(head.word + 1));
}

// Starts a new sentence at the selected word.
export function splitSentence() {
  const {doc, scheme} = state;
  const index = state.selected.sentence;
  const oldName = commentOf(selectedSentence(), "sent_id") ?? index + 1;
  const halves = cuts.splitSentence(selectedSentence(), selectedId(), freeId(`${oldName}b`, doc.sentences), scheme);
  commit(replaceSentences(doc, index, 1, ...halves), firstWordOf(index + 1));
}

// Returns the selected word's place if it is in the sentence at this index, or else that of the sentence's first word.
const placeWithin = (index) => (state.selected?.sentence === index ? state.selected : firstWordOf(index));

// Joins the sentence at this index with the next in the text, if that is also the next to be shown.
export function joinSentences(index) {
  const [first, second] = state.doc.sentences.slice(index, index + 2);
  const shown = shownIndices(state);
  if (second && shown[shown.indexOf(index) + 1] !== index + 1) {
    const remedy = shown.includes(index + 1) ? "Set Order to “As written”" : "Turn off “Hide agreeing”";
    throw new Error(`The text goes on with sentence ${index + 2}, which is not shown next. ${remedy} to join them.`);
  }
  commit(replaceSentences(state.doc, index, 2, cuts.joinSentences(first, second)), placeWithin(index));
}

export function toggleChecked(index) {
  const {doc, scheme} = state;
  const sentence = doc.sentences[index];
  const toggled = isChecked(sentence) ? leaveOutOfTraining(sentence) : markChecked(doc.sentences, index, scheme);
  commit(replaceSentences(doc, index, 1, toggled), placeWithin(index));
}

export function goToUnsure() {
  const place = nextUnsure(state);
  if (place) select(place, {panel: true, message: null});
  else say("No unsure word is left.");
}

// Returns the selected word's likeliest suggestion from an audit, or undefined if it has none.
export function selectedSuggestion() {
  const word = state.selected?.side === 0 && wordsOf(selectedSentence())[state.selected.word];
  return word ? suggestions.suggestionsFor(word)[0] : undefined;
}

const isSelected = ({sentence, word}) => sentence === state.selected?.sentence && word === state.selected.word;

function goToDoubtedPlace(place) {
  if (place) select({sentence: place.sentence, word: place.word, side: 0}, {panel: true, message: null});
  else say("No likely error is left.");
}

// Goes to the next likeliest error after the selected one, or else to the likeliest of all.
export function goToDoubted() {
  const places = suggestions.doubtedPlaces(state.doc);
  goToDoubtedPlace(places[places.findIndex(isSelected) + 1] ?? places[0]);
}

// Applies `accept` or `dismiss` to the selected suggestion, and goes on from its rank, past any that were skipped.
// If that breaks the tree it stays, since training would leave the sentence out.
function settleSuggestion(settle) {
  const suggestion = selectedSuggestion();
  if (!suggestion) throw new Error("No audit has a suggestion for this word.");
  const rank = suggestions.doubtedPlaces(state.doc).findIndex(isSelected);
  const countProblems = () => problemsOf(selectedSentence(), state.scheme).length;
  const problemsBefore = countProblems();
  editWord(settle, suggestion, state.scheme);
  if (countProblems() > problemsBefore) {
    say("Another word must change with this one. Correct it or undo, and then press e for the next likely error.");
    return;
  }
  const places = suggestions.doubtedPlaces(state.doc);
  goToDoubtedPlace(places[rank] ?? places[0]);
}

export const acceptSuggestion = () => settleSuggestion(suggestions.accept);
export const dismissSuggestion = () => settleSuggestion(suggestions.dismiss);

// Returns the card of a model that can keep the arcs that these sentences have fixed, or undefined if there is none.
// It is the chosen model if that will do, and otherwise another of its domain.
export function modelThatKeepsArcs(sentences) {
  const {card} = state.sides[0];
  if (card.keeps_arcs || !sentences.some(edits.hasFixedArcs)) return card;
  return state.cards.find((other) => other.domain === card.domain && other.keeps_arcs);
}

// Returns a map from each of these sentences to its new parse, which keeps its fixed arcs.
async function reparse(sentences, card, signal) {
  const parses = new Map();
  await inChunks(sentences, async (chunk) => {
    const parsed = await parseTokens({card, mapper: true}, signal, chunk.map(formsOf), chunk.map(edits.keptOf));
    for (const [index, sentence] of chunk.entries()) {
      parses.set(sentence, edits.withParse(sentence, parsed[index], card.synthetic));
    }
  });
  return parses;
}

const hasGuessedLabelOnFixedHead = (sentence) => guessedIds(sentence).some((id) => wordsOf(sentence)[id - 1].fixed);

function checkFixedArcs(sentence) {
  const problem = problemOfFixedArcs(sentence, state.scheme);
  if (!problem) return;
  const number = state.doc.sentences.indexOf(sentence) + 1;
  const remedy = "Give one of those words another head first.";
  throw new Error(`The fixed arcs of sentence ${number} fit in no tree. ${problem} ${remedy}`);
}

// A sentence that is corrected while the model works keeps that correction, and does not get the new parse.
function parseAroundFixedArcs(sentences) {
  sentences.forEach(checkFixedArcs);
  change({message: null});
  refresh(async (signal) => {
    const card = modelThatKeepsArcs(sentences);
    if (!card) {
      const remedy = "Start the server with `--alias keeps-arcs` too, or with a model that keeps arcs.";
      throw new Error(`A ${state.sides[0].card.family} model cannot keep the arcs that you have fixed. ${remedy}`);
    }
    const parses = await reparse(sentences, card, signal);
    if (!state.doc?.sentences.some((sentence) => parses.has(sentence))) {
      say("Your later change was kept instead.");
      return;
    }
    const reparsed = state.doc.sentences.map((sentence) => parses.get(sentence) ?? sentence);
    commit({...state.doc, edited: true, sentences: reparsed}, state.selected, state.picking);
    const notes = [`Parsed again by ${idOf(card)}, around the fixed arcs.`];
    if ([...parses.values()].some(hasGuessedLabelOnFixedHead)) {
      notes.push("It chose the label for a head that you set. Training uses that arc once you check the sentence.");
    }
    say(notes.join(" "));
  });
}

export const parseAgain = (index) => parseAroundFixedArcs([state.doc.sentences[index]]);
export const fillHeads = () => parseAroundFixedArcs(state.doc.sentences.filter(lacksHeads));

// Selects the word at this index in the next sentence that is shown, or with a `step` of -1 in the previous one.
export function stepSentence(step, word = 0) {
  const shown = shownIndices(state);
  const sentence = shown[shown.indexOf(state.selected.sentence) + step];
  if (sentence !== undefined) select({...state.selected, sentence, word});
}

// Selects the next word, or with a `step` of -1 the previous one. It may be in another sentence.
export function stepWord(step) {
  const word = state.selected.word + step;
  if (wordsOf(selectedSentence())[word]) select({...state.selected, word});
  else stepSentence(step, step > 0 ? 0 : Infinity);
}
