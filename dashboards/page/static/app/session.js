// Keeps the state in step with the server: its models, the parse of the text, and the readings of what is open.

import {looksLikeConllu} from "../logic/conllu.js";
import {isFile, openFile, openParse} from "../logic/document.js";
import {committed} from "../logic/history.js";
import {formsOf, wordingOf} from "../logic/reading.js";
import {schemeOf} from "../logic/scheme.js";
import {wordsOf} from "../logic/sentence.js";
import {MAX_WORDS, Swapped, ask, listModels, parseTokens} from "./server.js";
import {change, fail, say, state} from "./state.js";

const CHUNK_WORDS = 10_000, TRIES = 3, MAX_FILE_BYTES = 64 * 2 ** 20;
const MAX_SHOWN = 100_000;  // A browser is slow to lay out more characters of a file than this in the text box.
export const UNMAPPED = "without the mapper";

let caches = new Map();  // The readings of each side, by its version and mapper.
let wanted = null;  // A text that is still to be parsed.
let givenUp = null;  // The document that was open when the user asked for that text's parse.
let jobs = [];  // Work that waits for the readings, the earliest first.
let running = new AbortController(), labelled = "";

export const idOf = (card) => [card.domain, card.alias].filter(Boolean).join(" · ");
const keyOf = (side) => `${side.card.model} ${side.mapper}`;

// A choice that the server does not have gives way to the default.
function choose(cards) {
  const named = (id) => cards.find((card) => idOf(card) === id);
  const card = named(state.model) ?? cards[0];
  const other = state.compare === UNMAPPED ? card.mapper && card : named(state.compare);
  const sides = [{card, mapper: true}, ...other ? [{card: other, mapper: state.compare !== UNMAPPED}] : []];
  const swapped = sides.find((side) =>
    state.sides.some((old) => idOf(old.card) === idOf(side.card) && old.card.model !== side.card.model));
  if (swapped) say(`The model for ${idOf(swapped.card)} has changed. It is now ${swapped.card.model}.`);
  caches = new Map(sides.map((side) => [keyOf(side), caches.get(keyOf(side)) ?? new Map()]));
  change({cards, sides, model: idOf(card), compare: other ? state.compare : "", readings: readingsOf(sides)});
}

const readingsOf = (sides) => sides.map((side) => caches.get(keyOf(side)));

// Whether the open document holds work of the user's, or is about to.
const isWorkedOn = () => Boolean(state.doc?.edited || state.typed);

// A document that has corrections stays among the drafts, and Undo leads back to it.
function show(doc, unsaved = false) {
  const history = state.doc?.edited ? committed(state, doc) : {doc, past: [], future: []};
  jobs = [];
  change({...history, unsaved, page: 0, selected: null, picking: null});
}

// Without corrections, a text's trees follow the chosen model.
async function parseText([side], signal) {
  const {doc} = state, isStale = doc && !isFile(doc) && !isWorkedOn() && doc.model !== side.card.model;
  const text = wanted ?? (isStale ? doc.text : null);
  if (text === null) return;
  const reply = await ask(side.card, "v1/parse", signal, {text, format: "conllu", unseen: true});
  const {doc: parsed, readings} = openParse(text, side.card.model, reply);
  const cache = caches.get(keyOf(side));
  const wasAskedFor = wanted !== null;
  wanted = null;
  if (state.typed || state.doc !== (wasAskedFor ? givenUp : doc)) {
    if (wasAskedFor) say("You went on correcting, so the new text is not shown. Press Parse when you want it.");
    return;
  }
  parsed.sentences.forEach((sentence, index) => cache.set(wordingOf(sentence), readings[index]));
  show(parsed);
}

function unread(side) {
  const cache = caches.get(keyOf(side)), all = state.doc ? [...state.doc.sentences, ...state.doc.original] : [];
  const lacking = all.filter((sentence) => !cache.has(wordingOf(sentence)) && wordsOf(sentence).length <= MAX_WORDS);
  return [...new Map(lacking.map((sentence) => [wordingOf(sentence), sentence])).values()];
}

// Gives `act` the sentences a request's worth at a time.
export async function inChunks(sentences, act) {
  for (let start = 0, end = 0; start < sentences.length; start = end) {
    for (let size = 0; end < sentences.length && size < CHUNK_WORDS; end += 1) size += sentences[end].rows.length;
    if (start) change({busy: `Parsing… ${start.toLocaleString("en")} of ${sentences.length.toLocaleString("en")}`});
    await act(sentences.slice(start, end));
  }
}

async function catchUp(signal) {
  const {models, problems} = await listModels(signal);
  change({problems});
  choose(models);
  const {sides} = state, {card} = sides[0];
  await parseText(sides, signal);
  if (labelled !== card.model) change({scheme: schemeOf(await ask(card, "v1/labels", signal))});
  labelled = card.model;
  for (const side of sides) {
    await inChunks(unread(side), async (chunk) => {
      const parsed = await parseTokens(side, signal, chunk.map(formsOf));
      chunk.forEach((sentence, index) => caches.get(keyOf(side)).set(wordingOf(sentence), parsed[index]));
    });
  }
  change({readings: readingsOf(sides)});
}

// Brings everything up to date, then does any further `work`. A later call takes over an earlier one, and its work.
export async function refresh(...work) {
  jobs.push(...work);
  running.abort();
  const {signal} = running = new AbortController();
  change({busy: "Parsing…", message: state.message?.retry ? null : state.message});
  for (let tries = 1; tries <= TRIES; tries += 1) {
    try {
      await catchUp(signal);
      for (; jobs.length; jobs.shift()) await jobs[0](signal);
      break;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Swapped && tries < TRIES) continue;
      failed(error, jobs.splice(0));
      break;
    }
  }
  if (!signal.aborted) change({busy: ""});
}

// Trees that are not those asked for must not stay in view, unless they hold corrections.
function failed(error, work) {
  const {doc, cards, model} = state, text = wanted, chosen = cards.find((card) => idOf(card) === model);
  if (doc && !isFile(doc) && !isWorkedOn() && (text !== null || doc.model !== chosen?.model)) {
    [wanted, givenUp] = [text ?? doc.text, null];
    change({doc: null, selected: null});
  } else if (doc) {
    wanted = null;
  }
  fail(error, () => (text === null ? refresh(...work) : parse(text)));
}

// After a change that may have made new sequences of words.
export function readNewWords() {
  if (state.sides.some((side) => unread(side).length)) refresh();
}

// For a model that was swapped, or a server that became degraded, while the page was idle.
export async function poll() {
  const listing = state.busy || state.needsToken ? null : await listModels().catch(() => null);
  if (!listing || state.busy) return;
  if (String(listing.problems) !== String(state.problems)) change({problems: listing.problems});
  if (JSON.stringify(listing.models) !== JSON.stringify(state.cards)) refresh();
}

export function showForCorrecting(doc, unsaved = false) {
  if (state.typed) throw new Error(`${doc.name} was not opened, because you were typing a correction.`);
  wanted = null;
  show(doc, unsaved);
  change({correcting: true, message: null});
  refresh();
}

function openConllu(name, source) {
  const doc = openFile(name, source);
  if (!doc.sentences.length) throw new Error(`${name} holds no sentences.`);
  showForCorrecting(doc);
}

export function parse(text) {
  if (looksLikeConllu(text)) return openConllu("pasted.conllu", text);
  [wanted, givenUp] = [text, state.doc];
  change({message: null});
  refresh();
}

export async function open(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over the page's limit of 64 MiB. Open it in parts.`);
  const bytes = await file.arrayBuffer();
  let source;
  try {
    source = new TextDecoder("utf-8", {fatal: true, ignoreBOM: true}).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it with that encoding, uncompressed, and open it again.`);
  }
  if (/\.conll(u|up|x)?$/i.test(file.name) || looksLikeConllu(source)) return openConllu(file.name, source);
  const text = source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  change({text: text.length > MAX_SHOWN ? "" : text});
  parse(text);
}

export function start() {
  wanted = state.doc ? null : state.text;
  refresh();
}
