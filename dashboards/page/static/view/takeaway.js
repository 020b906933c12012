// The download, and the dialog that exports one sentence or all of them in other forms.

import {modelThatKeepsArcs} from "../app/commands.js";
import {addressOf, hasToken} from "../app/server.js";
import {change, say, state} from "../app/state.js";
import {curlOf, tikzOf} from "../logic/code.js";
import {write} from "../logic/conllu.js";
import {isFile} from "../logic/document.js";
import {asWritten, downloadOf, trainingUse} from "../logic/download.js";
import {hasFixedArcs, keptOf} from "../logic/edits.js";
import {SYNTHETIC_WARNING, hasSyntheticWarning} from "../logic/provenance.js";
import {formsOf, treesOf} from "../logic/reading.js";
import {textOf, wordsOf} from "../logic/sentence.js";
import {byId, counted, reporting, saveFile} from "./dom.js";
import {pngOf, svgOf} from "./picture.js";

const MOST_NAMED = 10;  // The most unfinished sentences whose numbers the note after a download gives.

// The `index` and the `captions` of the sentence that the dialog exports. Both are undefined if it exports all.
let exported = {};

const exportsAll = () => exported.index === undefined;
const exportedSentences = () => (exportsAll() ? state.doc.sentences : [state.doc.sentences[exported.index]]);

// Returns the body of a request to /v1/parse for each side. The first side's keeps any fixed arcs.
function requestBodies() {
  const {doc, sides} = state;
  const sentences = exportedSentences();
  const isUneditedText = exportsAll() && !isFile(doc) && !doc.edited;
  const input = isUneditedText ? {text: doc.text} : {tokens: sentences.map(formsOf)};
  if (isUneditedText && doc.lines) input.lines = true;
  return sides.map(({card, mapper}, side) => {
    const body = {...input};
    const keeper = side === 0 && sentences.some(hasFixedArcs) ? modelThatKeepsArcs(sentences) : null;
    if (keeper) body.keep = sentences.map(keptOf);
    Object.assign(body, addressOf(keeper ?? card));
    if (!mapper) body.mapper = false;
    body.format = "conllu";
    return body;
  });
}

function asConllu() {
  const {doc, scheme} = state;
  if (exportsAll()) return downloadOf(doc, scheme);
  return write(exportedSentences().map((sentence) => asWritten(doc, sentence, scheme)));
}

function asTikz() {
  const pictures = exportedSentences().map((sentence) => {
    const warning = hasSyntheticWarning(sentence) ? `% ${SYNTHETIC_WARNING}\n` : "";
    return warning + tikzOf(wordsOf(sentence));
  });
  return pictures.join("\n");
}

function asCurl() {
  const url = new URL("v1/parse", location).href;
  return requestBodies().map((body) => curlOf(url, body, hasToken())).join("\n");
}

// For each format, the function that gives its text, and the ending of its file's name.
const FORMATS = {
  conllu: {textOf: asConllu, ending: "conllu"},
  tikz: {textOf: asTikz, ending: "tex"},
  curl: {textOf: asCurl, ending: "sh"},
};

const chosenFormat = () => FORMATS[byId("format").value];
const fileName = (ending) => (exportsAll() ? `sentences.${ending}` : `sentence-${exported.index + 1}.${ending}`);

function saveCode() {
  const format = chosenFormat();
  saveFile(fileName(format.ending), new Blob([format.textOf()]));
}

function showCode() {
  byId("code").value = chosenFormat().textOf();
  byId("copied").textContent = "";
}

// Opens the dialog for the sentence at this index, or for all sentences if no index is given.
export function openTakeaway(index, captions) {
  exported = {index, captions};
  byId("takeaway-title").textContent = exportsAll() ? "Export all sentences" : `Export sentence ${index + 1}`;
  byId("pictures").hidden = exportsAll();
  showCode();
  byId("takeaway").showModal();
}

function asSvg() {
  const [sentence] = exportedSentences();
  // The picture shows what the chosen models make of the sentence, so they count as well as whatever made its tree.
  const isSynthetic = hasSyntheticWarning(sentence) || state.sides.some(({card}) => card.synthetic);
  return svgOf(treesOf(sentence, state.readings), {
    title: textOf(sentence),
    captions: exported.captions,
    footnote: isSynthetic ? SYNTHETIC_WARNING : "",
    isPlain: byId("plain").checked,
  });
}

async function copyCode() {
  byId("code").select();
  try {
    await navigator.clipboard.writeText(byId("code").value);
    byId("copied").textContent = "Copied.";
  } catch {
    // The browser may refuse, and a page that is served over plain HTTP has no clipboard at all.
    byId("copied").textContent = "The text is selected. Copy it with Ctrl+C.";
  }
}

// Returns a few sentences that say what training will make of the download.
function trainingNote(doc, scheme) {
  const numbers = {all: [], some: [], none: [], unfinished: []};
  for (const [index, sentence] of doc.sentences.entries()) numbers[trainingUse(doc, sentence, scheme)].push(index + 1);
  const count = (use) => counted(numbers[use].length, "sentence");
  const notes = [`Training will use ${count("all")} as gold.`];
  if (numbers.some.length) notes.push(`Of ${count("some")}, it will use only the arcs that are not guesses.`);
  if (numbers.none.length) notes.push(`It will leave out ${count("none")} that nobody has corrected or checked.`);
  if (numbers.unfinished.length) {
    const named = numbers.unfinished.slice(0, MOST_NAMED);
    if (numbers.unfinished.length > MOST_NAMED) named.push("…");
    notes.push(`It will leave out ${count("unfinished")} with a warning to mend (number ${named.join(", ")}).`);
  }
  return notes.join(" ");
}

// Only someone who corrects is told about training.
export function download() {
  const {doc, scheme, correcting} = state;
  saveFile(doc.name, new Blob([downloadOf(doc, scheme)]));
  change({unsaved: false});
  say(correcting || doc.edited ? `Downloaded. ${trainingNote(doc, scheme)}` : `Downloaded ${doc.name}.`);
}

export function showTakeaway() {
  byId("download").onclick = reporting(download);
  byId("export").onclick = reporting(() => openTakeaway());
  byId("print").onclick = () => print();
  byId("format").onchange = showCode;
  byId("copy").onclick = copyCode;
  byId("save").onclick = reporting(saveCode);
  byId("svg").onclick = reporting(() => saveFile(fileName("svg"), new Blob([asSvg()], {type: "image/svg+xml"})));
  byId("png").onclick = reporting(async () => saveFile(fileName("png"), await pngOf(asSvg())));
}
