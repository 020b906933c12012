// The document that is open in the page: a file, or the parse of a text.
//
// Its `source` is its CoNLL-U as it came, and `original` holds the sentences in that. `sentences` holds them as they
// are after any edits. Each of those has, as its `origin`, the index of the original sentence that it came from.

import {read, write} from "./conllu.js";
import {hasEnhancedArcs} from "./graph.js";
import {guessedIds} from "./provenance.js";
import {isWord, joinItems, miscWith, miscWithout, wordsOf} from "./sentence.js";

// The items of MISC in which the server describes its guess for a word.
const GUESS_ITEMS = ["Confidence", "Vector", "Unseen"];

export const lacksHeads = (sentence) => wordsOf(sentence).some((word) => word.head === "_");

// Prepares a sentence for editing. An annotator's arcs start as fixed if the other arcs are missing, or are a parser's.
function openSentence(sentence, origin) {
  const guessed = new Set(guessedIds(sentence));
  const isPartial = guessed.size > 0 || lacksHeads(sentence);
  const isAnnotated = (row) => isWord(row) && /^\d+$/.test(row.head) && !guessed.has(row.id);
  const rows = sentence.rows.map((row) => (isPartial && isAnnotated(row) ? {...row, fixed: true} : row));
  return {...sentence, rows, origin, enhanced: rows.some(hasEnhancedArcs)};
}

// Returns the document for a CoNLL-U file.
export function openFile(name, source) {
  const {sentences, tail} = read(source, name);
  const original = sentences.map(openSentence);
  const wordless = original.findIndex((sentence) => !wordsOf(sentence).length);
  if (wordless >= 0) throw new Error(`${name}: sentence ${wordless + 1} has no words.`);
  return {name, source, tail, original, sentences: original, edited: false};
}

// Returns a word with what its MISC says of the server's guess, as /v1/parse gives that in JSON.
function withGuessFromMisc(word) {
  const valueOf = (name) => miscWith(word, [name])[0]?.split("=")[1];
  const confidence = Number(valueOf("Confidence"));
  return {...word, confidence, vector: valueOf("Vector"), unseen: Boolean(valueOf("Unseen"))};
}

function withoutGuessItems(sentence) {
  const rows = sentence.rows.map((row) => ({...row, misc: joinItems(miscWithout(row, GUESS_ITEMS))}));
  return {...sentence, rows};
}

// Returns the `doc` for the server's signed CoNLL-U of a text, and the model's `readings` of its sentences.
// `lines` says whether each line of the text was taken as one sentence.
export function openParse({text, lines}, model, reply) {
  const {sentences} = read(reply, "The server's reply");
  const readings = sentences.map((sentence) => wordsOf(sentence).map(withGuessFromMisc));
  const source = write(sentences.map(withoutGuessItems));
  return {doc: {...openFile("parsed.conllu", source), text, lines, model}, readings};
}

export const isFile = (doc) => doc.text === undefined;
export const isAsOpened = (doc, sentence) => doc.original[sentence.origin] === sentence;

// Returns the document with `sentences` in place of the `count` that start at `index`.
export function replaceSentences(doc, index, count, ...sentences) {
  return {...doc, edited: true, sentences: doc.sentences.toSpliced(index, count, ...sentences)};
}

// Returns a document as a draft stores it. An unchanged sentence is only its origin, so saving a treebank stays quick.
export function packDraft(doc) {
  const {original, sentences, ...rest} = doc;
  return {...rest, sentences: sentences.map((sentence) => (isAsOpened(doc, sentence) ? sentence.origin : sentence))};
}

// Returns the document that `packDraft` was given.
export function unpackDraft(draft) {
  const {original} = openFile(draft.name, draft.source);
  const sentences = draft.sentences.map((sentence) => (Number.isInteger(sentence) ? original[sentence] : sentence));
  return {...draft, original, sentences};
}
