// What the models make of the open sentences. A reading is one model's parse of a sentence's words, and `readings` has
// a map of them for each model that is shown: the chosen one, then any that it is compared with.

import {isChecked, tidy, wordsOf} from "./sentence.js";

export const UNSURE_BELOW = 0.7;

// As /v1/parse takes them.
export const formsOf = (sentence) => wordsOf(sentence).map((word) => tidy(word.form) || "_");

const keys = new WeakMap();

// Under which its readings are kept.
export function wordingOf(sentence) {
  if (!keys.has(sentence)) keys.set(sentence, formsOf(sentence).join("\t"));
  return keys.get(sentence);
}

export const readingOf = (readings, side, sentence) => readings[side]?.get(wordingOf(sentence));
export const arcDiffers = (word, other) => word.head !== other.head || word.deprel !== other.deprel;
export const differs = (word, other) => arcDiffers(word, other) || word.upos !== other.upos;

// A head that the model would not choose counts as 0.
function confidenceOf(word, guess) {
  if (word.fixed) return 1;
  return word.confidence ?? (word.head === "_" ? 0 : guess && (guess.head === word.head ? guess.confidence : 0));
}

// The sentence's own words, with what the chosen model says of each. Nothing in a checked sentence is unsure.
export function judged(sentence, readings) {
  const reading = readingOf(readings, 0, sentence), isSettled = isChecked(sentence);
  return wordsOf(sentence).map((word, index) => {
    const guess = reading?.[index], confidence = confidenceOf(word, guess), unsure = confidence < UNSURE_BELOW;
    return {...word, confidence, unsure: unsure && !isSettled, vector: guess?.vector, unseen: guess?.unseen, guess};
  });
}

// The words of each tree to show.
export function treesOf(sentence, readings) {
  const other = readingOf(readings, 1, sentence)?.map((word) => ({...word, unsure: word.confidence < UNSURE_BELOW}));
  return [judged(sentence, readings), ...other ? [other] : []];
}

export function meanConfidence(sentence, readings) {
  const reading = readingOf(readings, 0, sentence), words = wordsOf(sentence);
  return words.reduce((sum, word, index) => sum + (confidenceOf(word, reading?.[index]) ?? 1), 0) / words.length;
}

export function differenceCount(sentence, readings) {
  const other = readingOf(readings, 1, sentence);
  return other && wordsOf(sentence).filter((word, index) => differs(word, other[index])).length;
}

// The indices of the sentences to show, in order. Correcting a sentence neither moves it nor hides it.
export function listed({doc, readings, order, hideAgreeing, selected}) {
  const isShown = (index) =>
    !hideAgreeing || index === selected?.sentence || differenceCount(doc.sentences[index], readings) !== 0;
  const shown = [...doc.sentences.keys()].filter(isShown), sign = {unsure: 1, sure: -1}[order];
  if (!sign) return shown;
  const means = doc.sentences.map((sentence) => meanConfidence(doc.original[sentence.origin], readings));
  return shown.sort((a, b) => sign * (means[a] - means[b]));
}

// The first unsure word after the selected one, going round to the start.
export function nextUnsure(state) {
  const {doc, readings, selected} = state, order = listed(state);
  const start = Math.max(order.indexOf(selected?.sentence), 0);
  for (const [step, sentence] of [...order.slice(start), ...order.slice(0, start + 1)].entries()) {
    const from = !step && selected ? selected.word + 1 : 0;
    const word = judged(doc.sentences[sentence], readings).findIndex(({unsure}, index) => unsure && index >= from);
    if (word >= 0) return {sentence, word, side: 0};
  }
  return null;
}
