// Corrections to a sentence's arcs and columns. A word whose arc the user has set or confirmed is `fixed`.

import {attached} from "./graph.js";
import {fingerprint, goldShare, signedIfUnchecked, withGuesses, withSyntheticWarning} from "./provenance.js";
import {isWord, itemsOf, joined, nameOf, tidy, withoutComment, wordsOf} from "./sentence.js";

const PLACEHOLDER = "dep";

// A corrected sentence is gold, but is no longer checked. Its signature stays, in case the correction is taken back.
export const changed = (sentence, rows) => withoutComment({...signedIfUnchecked(sentence), rows}, "checked");

const withWord = (sentence, id, change) =>
  changed(sentence, sentence.rows.map((row) => (row.id === id ? change(row) : row)));

// A word that becomes the root, or stops being it, loses its label.
export function rehung(word, head, scheme) {
  const label = head === "0" ? scheme.root : PLACEHOLDER;
  return attached(word, head, (head === "0") === (word.head === "0") ? word.deprel : label);
}

// Cycles and second roots are allowed, since the way from one tree to another often leads through them.
export function setHead(sentence, id, head, scheme) {
  const size = wordsOf(sentence).length;
  if (!/^(0|[1-9]\d*)$/.test(head) || +head > size) {
    throw new Error(`A head is a word's number, from 1 to ${size}, or 0 for the root.`);
  }
  if (head === id) throw new Error("A word cannot be its own head.");
  return withWord(sentence, id, (word) => ({...rehung(word, head, scheme), fixed: true}));
}

// In UD's order, with the last value that was given for each name.
export function sortedFeatures(items) {
  const order = (a, b) => (a.toLowerCase() > b.toLowerCase()) - (a.toLowerCase() < b.toLowerCase());
  const sorted = (item) => item.replace(/(?<==).*/, (values) => [...new Set(values.split(","))].sort(order).join(","));
  return joined([...new Map(items.map((item) => [nameOf(item), sorted(item)])).values()].sort(order));
}

// `column` is deprel, upos, xpos, feats or lemma.
export function setColumn(sentence, id, column, typed) {
  const value = tidy(typed).normalize("NFC") || "_";
  if (["deprel", "upos", "xpos"].includes(column) && value.includes(" ")) {
    throw new Error("A label or a tag cannot hold a space.");
  }
  if (column === "deprel" && value.includes("|")) throw new Error("A label cannot hold |.");
  return withWord(sentence, id, (word) => {
    if (column === "deprel") return {...attached(word, word.head, value), fixed: word.head !== "_"};
    return {...word, [column]: column === "feats" ? sortedFeatures(value.match(/[^ |]+/g) ?? []) : value};
  });
}

export function toggleFeature(sentence, id, feature) {
  const items = itemsOf(wordsOf(sentence)[id - 1].feats);
  const wanted = items.includes(feature) ? items.filter((item) => item !== feature) : [...items, feature];
  return setColumn(sentence, id, "feats", joined(wanted));
}

export function toggleFixed(sentence, id) {
  const rows = sentence.rows.map((row) => (row.id === id ? {...row, fixed: !row.fixed && row.head !== "_"} : row));
  return {...sentence, rows};
}

const hasOwnLabel = (word) => word.fixed && !["_", PLACEHOLDER].includes(word.deprel);

// A sentence's item in the `keep` of /v1/parse.
export function keptOf(sentence) {
  return wordsOf(sentence).map((word) => ({
    id: +word.id,
    ...word.upos !== "_" && {upos: tidy(word.upos)},
    ...word.fixed && {head: +word.head},
    ...hasOwnLabel(word) && {deprel: word.deprel},
  }));
}

// A word with no tag also gets its other empty columns.
function withGuess(row, guess) {
  const word = {...attached(row, guess.head, guess.deprel), confidence: guess.confidence};
  for (const column of row.upos === "_" ? ["lemma", "upos", "xpos", "feats"] : []) {
    if (word[column] === "_") word[column] = guess[column];
  }
  return word;
}

// With the arcs of a parse that kept what `keptOf` gave. Those whose head or label the parser chose are marked as
// guesses, unless it has only agreed with a tree that people wrote, corrected or checked.
export function withParse(sentence, parsed, isSynthetic = false) {
  const rows = sentence.rows.map((row) => (isWord(row) ? withGuess(row, parsed[row.id - 1]) : row));
  const reparsed = {...sentence, rows};
  if (goldShare(sentence) === "all" && fingerprint(reparsed) === fingerprint(sentence)) return reparsed;
  const guesses = wordsOf(sentence).filter((word) => !hasOwnLabel(word));
  return withGuesses(isSynthetic ? withSyntheticWarning(reparsed) : reparsed, guesses.map((word) => word.id));
}
