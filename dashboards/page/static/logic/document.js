// What is open in the page: a file, or the parse of a text.
//
// `source` is its CoNLL-U as it came, and `original` the sentences in that. Each of today's `sentences` has the index
// of the one that it came from as its `origin`.

import {read, write} from "./conllu.js";
import {hasArcs} from "./graph.js";
import {guessedIds} from "./provenance.js";
import {isWord, joined, miscWith, miscWithout, wordsOf} from "./sentence.js";

const GUESS = ["Confidence", "Vector", "Unseen"];

export const lacksHeads = (sentence) => wordsOf(sentence).some((word) => word.head === "_");

// An annotator's arcs start fixed if the sentence's others are missing, or are a parser's.
function opened(sentence, origin) {
  const guessed = new Set(guessedIds(sentence));
  const isPartial = guessed.size > 0 || lacksHeads(sentence);
  const isGiven = (row) => isPartial && isWord(row) && /^\d+$/.test(row.head) && !guessed.has(row.id);
  const rows = sentence.rows.map((row) => (isGiven(row) ? {...row, fixed: true} : row));
  return {...sentence, rows, origin, enhanced: rows.some(hasArcs)};
}

export function openFile(name, source) {
  const {sentences, tail} = read(source, name), original = sentences.map(opened);
  const hollow = original.findIndex((sentence) => !wordsOf(sentence).length);
  if (hollow >= 0) throw new Error(`${name}: sentence ${hollow + 1} has no words.`);
  return {name, source, tail, original, sentences: original, edited: false};
}

// From the server's signed CoNLL-U for a text. What that says in MISC of each word's guess goes to the `readings`.
export function openParse(text, model, reply) {
  const {sentences} = read(reply, "The server's reply");
  const readings = sentences.map((sentence) => wordsOf(sentence).map((word) => {
    const [confidence, vector, unseen] = GUESS.map((name) => miscWith(word, [name])[0]?.split("=")[1]);
    return {...word, confidence: +confidence, vector, unseen: Boolean(unseen)};
  }));
  const bare = (row) => ({...row, misc: joined(miscWithout(row, GUESS))});
  const source = write(sentences.map((sentence) => ({...sentence, rows: sentence.rows.map(bare)})));
  return {doc: {...openFile("parsed.conllu", source), text, model}, readings};
}

export const isFile = (doc) => doc.text === undefined;
export const isAsOpened = (doc, sentence) => doc.original[sentence.origin] === sentence;

export function replaced(doc, index, count, ...sentences) {
  return {...doc, edited: true, sentences: doc.sentences.toSpliced(index, count, ...sentences)};
}

// For a draft. A sentence that has not changed is only its origin, so saving a treebank stays quick.
export function packed(doc) {
  const {original, sentences, ...rest} = doc;
  return {...rest, sentences: sentences.map((sentence) => (isAsOpened(doc, sentence) ? sentence.origin : sentence))};
}

export function unpacked(draft) {
  const {original} = openFile(draft.name, draft.source);
  const sentences = draft.sentences.map((sentence) => (Number.isInteger(sentence) ? original[sentence] : sentence));
  return {...draft, original, sentences};
}
