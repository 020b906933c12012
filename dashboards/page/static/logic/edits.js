// Corrections to a sentence's arcs and columns. A word whose head the user has set or confirmed is `fixed`.
// Its label is then fixed too, unless it also has the flag `freeLabel`.

import {withBasicArc} from "./graph.js";
import {fingerprint, goldShare, guessedIds, signIfUnchecked, withGuesses, withSyntheticWarning} from "./provenance.js";
import {collapseSpaces, isWord, itemName, itemsOf, joinItems, withoutComment, wordsOf} from "./sentence.js";

export const HEAD_PATTERN = /^(0|[1-9]\d*)$/;
const PLACEHOLDER_LABEL = "dep";

export const isKept = (word) => Boolean(word.fixed) && !word.freeLabel;
export const hasFixedLabel = (word) => isKept(word) && !["_", PLACEHOLDER_LABEL].includes(word.deprel);
export const hasFixedArcs = (sentence) => sentence.rows.some((row) => row.fixed);

// A corrected sentence is gold, but is no longer checked. Its signature stays, in case the correction is taken back.
export function withCorrectedRows(sentence, rows) {
  return withoutComment({...signIfUnchecked(sentence), rows}, "checked");
}

// Returns the sentence with the word that has this id replaced by what `correct` makes of it.
// Confirming a value corrects nothing, so a checked sentence stays checked.
function correctWord(sentence, id, correct) {
  const rows = sentence.rows.map((row) => (row.id === id ? correct(row) : row));
  const isSameTree = fingerprint({rows}) === fingerprint(sentence);
  return isSameTree ? {...sentence, rows} : withCorrectedRows(sentence, rows);
}

// Returns the word with another head. A word that becomes the root, or stops being it, loses its label.
export function withHead(word, head, scheme) {
  const wasRoot = word.head === "0";
  const isRoot = head === "0";
  if (isRoot === wasRoot) return withBasicArc(word, head, word.deprel);
  return withBasicArc(word, head, isRoot ? scheme.root : PLACEHOLDER_LABEL);
}

// Cycles and second roots are allowed, since the way from one tree to another often leads through them.
export function setHead(sentence, id, head, scheme) {
  const wordCount = wordsOf(sentence).length;
  if (!HEAD_PATTERN.test(head) || Number(head) > wordCount) {
    throw new Error(`A head is a word's number, from 1 to ${wordCount}, or 0 for the root.`);
  }
  if (head === id) throw new Error("A word cannot be its own head.");
  return correctWord(sentence, id, (word) => {
    const becomesRoot = head === "0";
    const keepsFixedLabel = word.head !== "0" && hasFixedLabel(word);
    return {...withHead(word, head, scheme), fixed: true, freeLabel: !becomesRoot && !keepsFixedLabel};
  });
}

function ignoringCase(first, second) {
  if (first.toLowerCase() === second.toLowerCase()) return 0;
  return first.toLowerCase() < second.toLowerCase() ? -1 : 1;
}

// Returns a feature such as `Case=Nom,Acc` with its values in order, and each only once.
function withSortedValues(feature) {
  return feature.replace(/(?<==).*/, (values) => [...new Set(values.split(","))].sort(ignoringCase).join(","));
}

// Returns a cell of FEATS in UD's order. Of several features with one name, the last is kept.
export function sortedFeatures(features) {
  const byName = new Map(features.map((feature) => [itemName(feature), withSortedValues(feature)]));
  return joinItems([...byName.values()].sort(ignoringCase));
}

// Sets a word's deprel, upos, xpos, feats or lemma to what the user typed.
export function setColumn(sentence, id, column, typed) {
  const value = collapseSpaces(typed).normalize("NFC") || "_";
  if (["deprel", "upos", "xpos"].includes(column) && value.includes(" ")) {
    throw new Error("A label or a tag cannot hold a space.");
  }
  if (column === "deprel" && value.includes("|")) throw new Error("A label cannot hold |.");
  return correctWord(sentence, id, (word) => {
    if (column === "deprel") return {...withBasicArc(word, word.head, value), fixed: word.head !== "_", freeLabel: false};
    if (column === "feats") return {...word, feats: sortedFeatures(value.match(/[^ |]+/g) ?? [])};
    return {...word, [column]: value};
  });
}

export function toggleFeature(sentence, id, feature) {
  const before = itemsOf(wordsOf(sentence)[id - 1].feats);
  const after = before.includes(feature) ? before.filter((item) => item !== feature) : [...before, feature];
  return setColumn(sentence, id, "feats", joinItems(after));
}

// Fixes a word's head and label, or frees them if both are fixed. A word that has no head cannot be fixed.
export function toggleFixed(sentence, id) {
  const toggled = (word) => ({...word, fixed: !isKept(word) && word.head !== "_", freeLabel: false});
  return {...sentence, rows: sentence.rows.map((row) => (row.id === id ? toggled(row) : row))};
}

// Returns what a parser must keep of a sentence, as an item of `keep` in /v1/parse.
export function keptOf(sentence) {
  return wordsOf(sentence).map((word) => {
    const kept = {id: Number(word.id)};
    if (word.upos !== "_") kept.upos = collapseSpaces(word.upos);
    if (word.fixed) kept.head = Number(word.head);
    if (hasFixedLabel(word)) kept.deprel = word.deprel;
    return kept;
  });
}

// Returns the word with a parser's arc. A word that has no tag also gets the parser's values for its empty columns.
function withGuess(original, guess) {
  const word = {...withBasicArc(original, guess.head, guess.deprel), confidence: guess.confidence};
  if (original.fixed) word.freeLabel = !hasFixedLabel(original);
  if (original.upos !== "_") return word;
  for (const column of ["lemma", "upos", "xpos", "feats"]) {
    if (word[column] === "_") word[column] = guess[column];
  }
  return word;
}

// Returns the sentence with the arcs of a parse that kept what `keptOf` gave. Those whose head or label the parser
// chose are marked as guesses, unless it has only agreed with a tree that people wrote, corrected or checked.
export function withParse(sentence, parsed, isSynthetic = false) {
  const rows = sentence.rows.map((row) => (isWord(row) ? withGuess(row, parsed[row.id - 1]) : row));
  let reparsed = {...sentence, rows};
  if (goldShare(sentence) === "all" && fingerprint(reparsed) === fingerprint(sentence)) return reparsed;
  if (isSynthetic) reparsed = withSyntheticWarning(reparsed);
  // A corrected head stays the user's arc if the parser has left its label alone.
  const earlierGuesses = new Set(guessedIds(sentence));
  const hasSameLabel = (word) => word.deprel === parsed[word.id - 1].deprel && word.deprel !== PLACEHOLDER_LABEL;
  const isUsersArc = (word) => hasFixedLabel(word) || (word.fixed && hasSameLabel(word) && !earlierGuesses.has(word.id));
  const guessed = wordsOf(sentence).filter((word) => !isUsersArc(word));
  return withGuesses(reparsed, guessed.map((word) => word.id));
}
