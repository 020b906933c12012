// Keeps the state in step with the server: its models, the parse of the text, and the readings of what is open.

import {looksLikeConllu} from "../logic/conllu.js";
import {isFile, openFile, openParse} from "../logic/document.js";
import {afterEdit} from "../logic/history.js";
import {formsOf, wordingOf} from "../logic/reading.js";
import {schemeOf} from "../logic/scheme.js";
import {wordsOf} from "../logic/sentence.js";
import {MAX_WORDS, ModelSwapped, askModel, listModels, parseTokens} from "./server.js";
import {change, fail, say, state} from "./state.js";

const CHUNK_WORDS = 10_000;  // About how many words go in one request.
const MOST_TRIES = 3;  // How often a refresh is tried while the server is swapping its models.
const MAX_FILE_BYTES = 64 * 2 ** 20;
const MAX_SHOWN_CHARACTERS = 100_000;  // A browser is slow to lay out more of a file than this in the text box.

// The value of `state.compare` that compares the chosen model with itself unmapped.
export const UNMAPPED = "without the mapper";

let caches = new Map();  // The readings of each side, by `cacheKey`.
let textToParse = null;  // A text whose parse is still to be shown.
let docToReplace = null;  // The document that was open when the user asked for that text's parse.
let jobs = [];  // Work that waits for the readings, the earliest first.
let runningRefresh = new AbortController();
let modelOfScheme = "";  // The version of the model whose labels are in `state.scheme`.

// Returns the name under which the page lists a model. It stays the same when the server swaps in a new version.
export const idOf = (card) => [card.domain, card.alias].filter(Boolean).join(" · ");

const cacheKey = (side) => `${side.card.model} ${side.mapper}`;
const cacheOf = (side) => caches.get(cacheKey(side));

// Returns the sides that the user has chosen. A choice that the server does not have gives way to the default.
function chosenSides(cards) {
  const cardNamed = (id) => cards.find((card) => idOf(card) === id);
  const card = cardNamed(state.model) ?? cards[0];
  const sides = [{card, mapper: true}];
  if (state.compare === UNMAPPED) {
    if (card.mapper) sides.push({card, mapper: false});
  } else if (cardNamed(state.compare)) {
    sides.push({card: cardNamed(state.compare), mapper: true});
  }
  return sides;
}

// Puts the server's models in the state, and forgets the readings of those that are no longer shown.
function useModels(cards) {
  const sides = chosenSides(cards);
  const isSwapped = ({card}) =>
    state.sides.some((old) => idOf(old.card) === idOf(card) && old.card.model !== card.model);
  const swapped = sides.find(isSwapped);
  if (swapped) say(`The model for ${idOf(swapped.card)} has changed. It is now ${swapped.card.model}.`);
  caches = new Map(sides.map((side) => [cacheKey(side), cacheOf(side) ?? new Map()]));
  const model = idOf(sides[0].card);
  if (state.compare === UNMAPPED && sides.length === 1) say(`${model} has no mapper, so nothing is compared with it.`);
  const compare = sides.length > 1 ? state.compare : "";
  change({cards, sides, model, compare, readings: sides.map(cacheOf)});
}

// Takes the user's choice of `model` or `compare`. The old choice's trees go at once, as the request may fail.
export function chooseModels(choice) {
  change({...choice, message: null, selected: null});
  useModels(state.cards);
  refresh();
}

// Returns whether the open document is a text's parse that holds no work of the user's, and is not about to.
function isUntouchedParse() {
  const {doc, typed} = state;
  return Boolean(doc) && !isFile(doc) && !doc.edited && !typed;
}

// Returns whether the open document is an untouched parse that was made otherwise than the user has now chosen.
function isStaleParse(card) {
  const {doc, lines} = state;
  return isUntouchedParse() && (doc.model !== card?.model || Boolean(doc.lines) !== lines);
}

// Opens a document. If the one before it has corrections, that stays among the drafts, and Undo leads back to it.
function showDocument(doc, {unsaved = false, page = 0}) {
  const history = state.doc?.edited ? afterEdit(state, doc) : {doc, past: [], future: []};
  jobs = [];
  change({...history, unsaved, page, selected: null, picking: null});
}

// Parses the text that the user has asked for, if any. An untouched parse also follows the user's choices.
async function parseText(side, signal) {
  const docBefore = state.doc;
  if (textToParse === null && !isStaleParse(side.card)) return;
  const input = {text: textToParse ?? docBefore.text, lines: state.lines};
  const reply = await askModel(side.card, "v1/parse", signal, {...input, format: "conllu", unseen: true});
  const {doc, readings} = openParse(input, side.card.model, reply);

  const wasAskedFor = textToParse !== null;
  textToParse = null;
  const expectedDoc = wasAskedFor ? docToReplace : docBefore;
  if (state.typed || state.doc !== expectedDoc) {
    if (wasAskedFor) say("You went on correcting, so the new text is not shown. Press Parse when you want it.");
    return;
  }
  for (const [index, sentence] of doc.sentences.entries()) cacheOf(side).set(wordingOf(sentence), readings[index]);
  showDocument(doc, {page: wasAskedFor ? 0 : state.page});
}

// Returns one open sentence for each wording that a side has not read yet, and that is not too long for the server.
function unreadSentences(side) {
  if (!state.doc) return [];
  const cache = cacheOf(side);
  const unread = new Map();
  for (const sentence of [...state.doc.sentences, ...state.doc.original]) {
    const wording = wordingOf(sentence);
    if (!cache.has(wording) && wordsOf(sentence).length <= MAX_WORDS) unread.set(wording, sentence);
  }
  return [...unread.values()];
}

// Gives `act` the sentences, a request's worth at a time, and shows the progress.
export async function inChunks(sentences, act) {
  let start = 0;
  while (start < sentences.length) {
    let end = start;
    let words = 0;
    while (end < sentences.length && words < CHUNK_WORDS) {
      words += sentences[end].rows.length;
      end += 1;
    }
    if (start) change({busy: `Parsing… ${start.toLocaleString("en")} of ${sentences.length.toLocaleString("en")}`});
    await act(sentences.slice(start, end));
    start = end;
  }
}

async function readSentences(side, signal) {
  await inChunks(unreadSentences(side), async (chunk) => {
    const readings = await parseTokens(side, signal, chunk.map(formsOf));
    for (const [index, sentence] of chunk.entries()) cacheOf(side).set(wordingOf(sentence), readings[index]);
  });
}

// Fetches whatever the state lacks: the list of models, the text's parse, the scheme, and each side's readings.
async function catchUp(signal) {
  const {models, problems} = await listModels(signal);
  change({problems});
  useModels(models);
  const {sides} = state;
  const {card} = sides[0];
  await parseText(sides[0], signal);
  if (modelOfScheme !== card.model) {
    const labels = await askModel(card, "v1/labels", signal);
    change({scheme: schemeOf(labels)});
    modelOfScheme = card.model;
  }
  for (const side of sides) await readSentences(side, signal);
  change({readings: sides.map(cacheOf)});
}

// A job stays in the queue until it is done, so that a refresh which takes over does it again.
async function runJobs(signal) {
  while (jobs.length) {
    await jobs[0](signal);
    jobs.shift();
  }
}

// Brings everything up to date, and then does any `newJobs`. A later call takes over an earlier one, and its jobs.
export async function refresh(...newJobs) {
  jobs.push(...newJobs);
  runningRefresh.abort();
  runningRefresh = new AbortController();
  const {signal} = runningRefresh;
  change({busy: "Parsing…", message: state.message?.retry ? null : state.message});
  for (let tries = 1; tries <= MOST_TRIES; tries += 1) {
    try {
      await catchUp(signal);
      await runJobs(signal);
      break;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof ModelSwapped && tries < MOST_TRIES) continue;
      showFailure(error, jobs.splice(0));
      break;
    }
  }
  if (!signal.aborted) change({busy: ""});
}

// Shows why a refresh failed, and offers to try it again.
// Trees that are not those that were asked for must not stay in view, unless they hold corrections.
function showFailure(error, undoneJobs) {
  const {doc, cards, model} = state;
  const askedText = textToParse;
  const chosen = cards.find((card) => idOf(card) === model);
  if (askedText === null ? isStaleParse(chosen) : isUntouchedParse()) {
    textToParse = askedText ?? doc.text;
    docToReplace = null;
    change({doc: null, selected: null});
  } else if (doc) {
    textToParse = null;
  }
  fail(error, () => (askedText === null ? refresh(...undoneJobs) : parse(askedText)));
}

// Fetches readings after a change that may have made new sequences of words.
export function readNewWords() {
  if (state.sides.some((side) => unreadSentences(side).length)) refresh();
}

// Notices a model that was swapped, or a server that became degraded, while the page was idle.
export async function poll() {
  if (state.busy || state.needsToken) return;
  const listing = await listModels().catch(() => null);
  if (!listing || state.busy) return;
  if (String(listing.problems) !== String(state.problems)) change({problems: listing.problems});
  if (JSON.stringify(listing.models) !== JSON.stringify(state.cards)) refresh();
}

export function showForCorrecting(doc, unsaved = false) {
  if (state.typed) throw new Error(`${doc.name} was not opened, because you were typing a correction.`);
  textToParse = null;
  showDocument(doc, {unsaved});
  change({correcting: true, message: null});
  refresh();
}

function openConllu(name, source) {
  const doc = openFile(name, source);
  if (!doc.sentences.length) throw new Error(`${name} holds no sentences.`);
  showForCorrecting(doc);
}

// Parses what is in the text box, or opens it for correcting if it is CoNLL-U.
export function parse(text) {
  if (looksLikeConllu(text)) {
    openConllu("pasted.conllu", text);
    return;
  }
  textToParse = text;
  docToReplace = state.doc;
  change({message: null});
  refresh();
}

async function decodeFile(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over the page's limit of 64 MiB. Open it in parts.`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", {fatal: true, ignoreBOM: true}).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it with that encoding, uncompressed, and open it again.`);
  }
}

// Opens a user's file for correcting if it is CoNLL-U, and otherwise parses it as text.
export async function openUpload(file) {
  const source = await decodeFile(file);
  if (/\.conll(u|up|x)?$/i.test(file.name) || looksLikeConllu(source)) {
    openConllu(file.name, source);
    return;
  }
  const text = source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  change({text: text.length > MAX_SHOWN_CHARACTERS ? "" : text});
  parse(text);
}

// Makes the first requests. The text box is parsed unless a draft has been restored.
export function start() {
  textToParse = state.doc ? null : state.text;
  refresh();
}
