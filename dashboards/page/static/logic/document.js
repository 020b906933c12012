// What is open in the page: a file, or the parse of a text.
//
// `source` is its CoNLL-U as it came, and `original` the sentences in that. Each of today's `sentences` has the index
// of the one that it came from as its `origin`. If `gold` is true, unchecked trees count as people's work.

import {read, write} from "./conllu.js";
import {hasArcs} from "./graph.js";
import {commentOf, isChecked, isWord, joined, miscWith, miscWithout, withComment, wordsOf} from "./sentence.js";

const GUESS = ["Confidence", "Vector", "Unseen"];
const PARSERS_MARKS = /^#\s*(pick_score|model|generator|udpipe_model)\s*=|[\t|](Confidence|TokenRange)=/m;

export const lacksHeads = (sentence) => wordsOf(sentence).some((word) => word.head === "_");

// The arcs of a partly annotated sentence are an annotator's, so they start fixed.
function opened(sentence, origin) {
  const isPartial = lacksHeads(sentence), isGiven = (row) => isPartial && isWord(row) && /^\d+$/.test(row.head);
  const rows = sentence.rows.map((row) => (isGiven(row) ? {...row, fixed: true} : row));
  return {...sentence, rows, origin, enhanced: rows.some(hasArcs)};
}

export function openFile(name, source) {
  const {sentences, tail} = read(source, name), original = sentences.map(opened);
  const hollow = original.findIndex((sentence) => !wordsOf(sentence).length);
  if (hollow >= 0) throw new Error(`${name}: sentence ${hollow + 1} has no words.`);
  return {name, source, tail, original, sentences: original, gold: !PARSERS_MARKS.test(source), edited: false};
}

// From the server's CoNLL-U for a text. What that says in MISC of each word's guess goes to the `readings`.
export function openParse(text, model, reply) {
  const {sentences} = read(reply, "The server's reply");
  const readings = sentences.map((sentence) => wordsOf(sentence).map((word) => {
    const [confidence, vector, unseen] = GUESS.map((name) => miscWith(word, [name])[0]?.split("=")[1]);
    return {...word, confidence: +confidence, vector, unseen: Boolean(unseen)};
  }));
  const bare = (row) => ({...row, misc: joined(miscWithout(row, GUESS))});
  const source = write(sentences.map((sentence) => ({...sentence, rows: sentence.rows.map(bare)})));
  return {doc: {...openFile("parsed.conllu", source), text, model, gold: false}, readings};
}

export const isFile = (doc) => doc.text === undefined;

export function replaced(doc, index, count, ...sentences) {
  return {...doc, edited: true, sentences: doc.sentences.toSpliced(index, count, ...sentences)};
}

// A guess must not pass for gold, so it is marked as unchecked.
export function marked(doc, sentence) {
  return doc.gold || commentOf(sentence, "checked") ? sentence : withComment(sentence, "checked", "no");
}

export const isUntouched = (doc) => isFile(doc) && !doc.edited;

export function downloadOf(doc) {
  return isUntouched(doc) ? doc.source : write(doc.sentences.map((sentence) => marked(doc, sentence)), doc.tail);
}

// How many sentences of the download are checked, are marked as unchecked, and have no mark.
export function countsOf(doc) {
  const checked = doc.sentences.filter(isChecked).length;
  const markOf = (sentence) => commentOf(isUntouched(doc) ? sentence : marked(doc, sentence), "checked");
  const unchecked = doc.sentences.filter((sentence) => markOf(sentence) === "no").length;
  return {checked, unchecked, unmarked: doc.sentences.length - checked - unchecked};
}

// For a draft. A sentence that has not changed is only its origin, so saving a treebank stays quick.
export function packed({original, sentences, ...rest}) {
  return {...rest, sentences: sentences.map((one) => (original[one.origin] === one ? one.origin : one))};
}

export function unpacked(draft) {
  const {original} = openFile(draft.name, draft.source);
  return {...draft, original, sentences: draft.sentences.map((one) => (Number.isInteger(one) ? original[one] : one))};
}
