// The download, and the dialog that gives one sentence or all of them in other forms.

import {keeperFor} from "../app/commands.js";
import {addressOf, hasToken} from "../app/server.js";
import {change, say, state} from "../app/state.js";
import {curlOf, tikzOf} from "../logic/code.js";
import {write} from "../logic/conllu.js";
import {isFile} from "../logic/document.js";
import {asWritten, downloadOf, trainingUse} from "../logic/download.js";
import {keptOf} from "../logic/edits.js";
import {SYNTHETIC_WARNING, hasSyntheticWarning} from "../logic/provenance.js";
import {formsOf, treesOf} from "../logic/reading.js";
import {textOf, wordsOf} from "../logic/sentence.js";
import {byId, counted, reporting, save} from "./dom.js";
import {pngOf, svgOf} from "./picture.js";

const MOST_NAMED = 10;

let chosen = {};  // {index, captions} for one sentence, and empty for all.

const isWhole = () => chosen.index === undefined;
const sentences = () => (isWhole() ? state.doc.sentences : [state.doc.sentences[chosen.index]]);

// One for each model that is shown. The first keeps any fixed arcs.
function requests() {
  const {doc, sides} = state, isText = isWhole() && !isFile(doc) && !doc.edited;
  const input = isText ? {text: doc.text} : {tokens: sentences().map(formsOf)};
  const hasFixedArcs = sentences().some((sentence) => sentence.rows.some((row) => row.fixed));
  const keeper = sides.length && hasFixedArcs && keeperFor(sentences());
  return sides.map(({card, mapper}, side) => ({
    ...input,
    ...!side && keeper ? {keep: sentences().map(keptOf), ...addressOf(keeper)} : addressOf(card),
    ...!mapper && {mapper},
    format: "conllu",
  }));
}

function conllu() {
  const {doc, scheme} = state;
  return isWhole() ? downloadOf(doc, scheme) : write(sentences().map((sentence) => asWritten(doc, sentence, scheme)));
}

function tikz(sentence) {
  const warning = hasSyntheticWarning(sentence) ? `% ${SYNTHETIC_WARNING}\n` : "";
  return warning + tikzOf(wordsOf(sentence));
}

const FORMATS = {
  conllu,
  tikz: () => sentences().map(tikz).join("\n"),
  curl: () => requests().map((body) => curlOf(new URL("v1/parse", location).href, body, hasToken())).join("\n"),
};

function showCode() {
  byId("code").value = FORMATS[byId("format").value]();
  byId("copied").textContent = "";
}

export function openTakeaway(index, captions) {
  chosen = {index, captions};
  byId("takeaway-title").textContent = isWhole() ? "Export all sentences" : `Export sentence ${index + 1}`;
  byId("svg").hidden = byId("png").hidden = isWhole();
  showCode();
  byId("takeaway").showModal();
}

// It shows what the chosen models make of the sentence, whoever made its tree.
function picture() {
  const [sentence] = sentences();
  const isSynthetic = hasSyntheticWarning(sentence) || state.sides.some(({card}) => card.synthetic);
  const footnote = isSynthetic ? SYNTHETIC_WARNING : "";
  return svgOf(treesOf(sentence, state.readings), textOf(sentence), chosen.captions, footnote);
}

// A page that is served over plain HTTP has no clipboard.
async function copy() {
  byId("code").select();
  const isCopied = await navigator.clipboard?.writeText(byId("code").value).then(() => true, () => false);
  byId("copied").textContent = isCopied ? "Copied." : "The text is selected. Copy it with Ctrl+C.";
}

// What training will make of the download, in a few sentences.
function trainingNote(doc, scheme) {
  const numbers = {all: [], some: [], none: [], unfinished: []};
  doc.sentences.forEach((sentence, index) => numbers[trainingUse(doc, sentence, scheme)].push(index + 1));
  const count = (use) => counted(numbers[use].length, "sentence");
  const notes = [`Training will use ${count("all")} as gold.`];
  if (numbers.some.length) notes.push(`Of ${count("some")}, it will use only the arcs that are not guesses.`);
  if (numbers.none.length) notes.push(`It will leave out ${count("none")} that nobody has corrected or checked.`);
  if (numbers.unfinished.length) {
    const named = numbers.unfinished.slice(0, MOST_NAMED).join(", ");
    const more = numbers.unfinished.length > MOST_NAMED ? ", …" : "";
    notes.push(`It will leave out ${count("unfinished")} with a warning to mend (number ${named}${more}).`);
  }
  return notes.join(" ");
}

function download() {
  const {doc, scheme} = state;
  save(doc.name, new Blob([downloadOf(doc, scheme)]));
  change({unsaved: false});
  say(`Downloaded. ${trainingNote(doc, scheme)}`);
}

export function showTakeaway() {
  const name = (ending) => `sentence-${chosen.index + 1}.${ending}`;
  byId("download").onclick = reporting(download);
  byId("export").onclick = reporting(() => openTakeaway());
  byId("print").onclick = () => print();
  byId("format").onchange = showCode;
  byId("copy").onclick = copy;
  byId("svg").onclick = reporting(() => save(name("svg"), new Blob([picture()], {type: "image/svg+xml"})));
  byId("png").onclick = reporting(async () => save(name("png"), await pngOf(picture())));
}
