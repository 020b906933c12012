// The download, and the dialog that gives one sentence or all of them in other forms.

import {keeperFor} from "../app/commands.js";
import {addressOf, hasToken} from "../app/server.js";
import {change, say, state} from "../app/state.js";
import {curlOf, tikzOf} from "../logic/code.js";
import {write} from "../logic/conllu.js";
import {countsOf, downloadOf, isFile, isUntouched, marked} from "../logic/document.js";
import {keptOf} from "../logic/edits.js";
import {formsOf, treesOf} from "../logic/reading.js";
import {textOf, wordsOf} from "../logic/sentence.js";
import {byId, counted, reporting, save} from "./dom.js";
import {pngOf, svgOf} from "./picture.js";

let chosen = {};  // {index, captions} for one sentence, and empty for all.

const isWhole = () => chosen.index === undefined;
const sentences = () => (isWhole() ? state.doc.sentences : [state.doc.sentences[chosen.index]]);

// One for each model that is shown. The first keeps any fixed arcs.
function requests() {
  const {doc, sides} = state, isText = isWhole() && !isFile(doc) && !doc.edited;
  const input = isText ? {text: doc.text} : {tokens: sentences().map(formsOf)};
  const keeper = sides.length && sentences().some((one) => one.rows.some((row) => row.fixed)) && keeperFor(sentences());
  return sides.map(({card, mapper}, side) => ({
    ...input,
    ...!side && keeper ? {keep: sentences().map(keptOf), ...addressOf(keeper)} : addressOf(card),
    ...!mapper && {mapper},
    format: "conllu",
  }));
}

const FORMATS = {
  conllu: () => (isWhole() ? downloadOf(state.doc) : write(sentences().map((one) => marked(state.doc, one)))),
  tikz: () => sentences().map((sentence) => tikzOf(wordsOf(sentence))).join("\n"),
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

function picture() {
  const [sentence] = sentences();
  return svgOf(treesOf(sentence, state.readings), textOf(sentence), chosen.captions);
}

// A page that is served over plain HTTP has no clipboard.
async function copy() {
  byId("code").select();
  const isCopied = await navigator.clipboard?.writeText(byId("code").value).then(() => true, () => false);
  byId("copied").textContent = isCopied ? "Copied." : "The text is selected. Copy it with Ctrl+C.";
}

function download() {
  const {doc} = state, {checked, unchecked, unmarked} = countsOf(doc);
  save(doc.name, new Blob([downloadOf(doc)]));
  change({unsaved: false});
  say([
    `Downloaded${isUntouched(doc) ? " as it was opened" : ""}, with ${counted(checked, "sentence")} checked.`,
    unchecked && `Training will leave out the ${counted(unchecked, "sentence")} marked as unchecked.`,
    unmarked && `Training will take the ${counted(unmarked, "sentence")} with no mark as gold.`,
  ].filter(Boolean).join(" "));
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
