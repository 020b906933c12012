// What the models make of the open sentences. A reading is one model's parse of a sentence's words.
//
// `readings` has a map of them for each side, by `wordingOf` the sentence. Side 0 is the chosen model, and side 1 is
// any model that it is compared with.

import {collapseSpaces, isChecked, wordsOf} from "./sentence.js";

export const UNSURE_BELOW = 0.7;

// Returns a sentence's words as /v1/parse takes them.
export const formsOf = (sentence) => wordsOf(sentence).map((word) => collapseSpaces(word.form) || "_");

const wordings = new WeakMap();

// Returns the key under which a sentence's readings are kept.
export function wordingOf(sentence) {
  if (!wordings.has(sentence)) wordings.set(sentence, formsOf(sentence).join("\t"));
  return wordings.get(sentence);
}

export const readingOf = (readings, side, sentence) => readings[side]?.get(wordingOf(sentence));
export const arcDiffers = (word, other) => word.head !== other.head || word.deprel !== other.deprel;
export const wordDiffers = (word, other) => arcDiffers(word, other) || word.upos !== other.upos;

// Returns how sure the model is of a word's head, or undefined if it has not read the sentence yet.
// A head that the model would not choose counts as 0.
function confidenceOf(word, guess) {
  if (word.fixed) return 1;
  if (word.confidence !== undefined && word.confidence !== null) return word.confidence;
  if (word.head === "_") return 0;
  if (!guess) return undefined;
  return guess.head === word.head ? guess.confidence : 0;
}

// Returns the sentence's own words, with what the chosen model says of each. Nothing in a checked sentence is unsure.
export function wordsWithConfidence(sentence, readings) {
  const reading = readingOf(readings, 0, sentence);
  const mayBeUnsure = !isChecked(sentence);
  return wordsOf(sentence).map((word, index) => {
    const guess = reading?.[index];
    const confidence = confidenceOf(word, guess);
    const unsure = mayBeUnsure && confidence < UNSURE_BELOW;
    return {...word, confidence, unsure, vector: guess?.vector, unseen: guess?.unseen, guess};
  });
}

// Returns the words of each side's tree.
export function treesOf(sentence, readings) {
  const trees = [wordsWithConfidence(sentence, readings)];
  const other = readingOf(readings, 1, sentence);
  if (other) trees.push(other.map((word) => ({...word, unsure: word.confidence < UNSURE_BELOW})));
  return trees;
}

export function meanConfidence(sentence, readings) {
  const reading = readingOf(readings, 0, sentence);
  const confidences = wordsOf(sentence).map((word, index) => confidenceOf(word, reading?.[index]) ?? 1);
  return confidences.reduce((total, confidence) => total + confidence, 0) / confidences.length;
}

// Returns the number of words in which the other model differs, or undefined if there is no reading to compare with.
export function differenceCount(sentence, readings) {
  const other = readingOf(readings, 1, sentence);
  if (!other) return undefined;
  return wordsOf(sentence).filter((word, index) => wordDiffers(word, other[index])).length;
}

// Returns the indices of the sentences to show, in order. Correcting a sentence neither moves it nor hides it.
export function shownIndices({doc, readings, order, hideAgreeing, selected}) {
  const isHidden = (index) =>
    hideAgreeing && index !== selected?.sentence && differenceCount(doc.sentences[index], readings) === 0;
  const shown = [...doc.sentences.keys()].filter((index) => !isHidden(index));
  if (order !== "unsure" && order !== "sure") return shown;
  const means = doc.sentences.map((sentence) => meanConfidence(doc.original[sentence.origin], readings));
  const direction = order === "unsure" ? 1 : -1;
  return shown.sort((first, second) => direction * (means[first] - means[second]));
}

// Returns the place of the first unsure word after the selected one, going round to the start, or null if none is.
export function nextUnsure(state) {
  const {doc, readings, selected} = state;
  const shown = shownIndices(state);
  const start = Math.max(shown.indexOf(selected?.sentence), 0);
  // The selected sentence comes twice: first for the words after the selected one, and last for the others.
  const round = [...shown.slice(start), ...shown.slice(0, start + 1)];
  for (const [step, sentence] of round.entries()) {
    const firstWord = step === 0 && selected ? selected.word + 1 : 0;
    const words = wordsWithConfidence(doc.sentences[sentence], readings);
    const word = words.findIndex(({unsure}, index) => unsure && index >= firstWord);
    if (word >= 0) return {sentence, word, side: 0};
  }
  return null;
}
