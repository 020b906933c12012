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

const FORMATS = {conllu: asConllu, tikz: asTikz, curl: asCurl};

function showCode() {
  const format = FORMATS[byId("format").value];
  byId("code").value = format();
  byId("copied").textContent = "";
}

// Opens the dialog for the sentence at this index, or for all sentences if no index is given.
export function openTakeaway(index, captions) {
  exported = {index, captions};
  byId("takeaway-title").textContent = exportsAll() ? "Export all sentences" : `Export sentence ${index + 1}`;
  byId("svg").hidden = exportsAll();
  byId("png").hidden = exportsAll();
  showCode();
  byId("takeaway").showModal();
}

function asSvg() {
  const [sentence] = exportedSentences();
  // The picture shows what the chosen models make of the sentence, so they count as well as whatever made its tree.
  const isSynthetic = hasSyntheticWarning(sentence) || state.sides.some(({card}) => card.synthetic);
  const footnote = isSynthetic ? SYNTHETIC_WARNING : "";
  return svgOf(treesOf(sentence, state.readings), textOf(sentence), exported.captions, footnote);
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

function download() {
  const {doc, scheme} = state;
  saveFile(doc.name, new Blob([downloadOf(doc, scheme)]));
  change({unsaved: false});
  say(`Downloaded. ${trainingNote(doc, scheme)}`);
}

export function showTakeaway() {
  const pictureName = (ending) => `sentence-${exported.index + 1}.${ending}`;
  byId("download").onclick = reporting(download);
  byId("export").onclick = reporting(() => openTakeaway());
  byId("print").onclick = () => print();
  byId("format").onchange = showCode;
  byId("copy").onclick = copyCode;
  byId("svg").onclick = reporting(() => saveFile(pictureName("svg"), new Blob([asSvg()], {type: "image/svg+xml"})));
  byId("png").onclick = reporting(async () => saveFile(pictureName("png"), await pngOf(asSvg())));
}
