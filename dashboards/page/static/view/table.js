// Draws a sentence as a table of all its rows and columns. The columns that fit a phone come first.

import {cellOf, isStandard} from "../logic/conllu.js";
import {wordDiffers} from "../logic/reading.js";
import {isWord} from "../logic/sentence.js";
import {classes, html} from "./dom.js";
import {describeConfidence, describeHead, wordAttributes} from "./words.js";

const FIRST_HEADINGS = ["ID", "FORM", "HEAD", "DEPREL", "UPOS", "Confidence"];
const LATER_COLUMNS = ["LEMMA", "XPOS", "FEATS", "DEPS", "MISC"];

// Draws a word as one side has it, or a range or an empty node. `index` is the sentence's.
function drawRow(row, side, {trees, index, laterColumns}) {
  const words = trees[side];
  let entry = row;
  let counterpart = null;
  let form = row.form;
  if (isWord(row)) {
    const place = {sentence: index, side, word: row.id - 1};
    entry = words[place.word];
    counterpart = trees[1 - side]?.[place.word];
    form = html("button", wordAttributes(entry, words, place), entry.form);
  }

  const comparedCell = (column, text = entry[column]) => {
    const differs = counterpart && entry[column] !== counterpart[column];
    return html("td", {class: classes({[column]: true, differs})}, text);
  };
  const flags = {other: side === 1, token: !isWord(row), unsure: entry.unsure, fixed: entry.fixed};
  return html("tr", {class: classes(flags)},
    html("td", {}, side === 1 ? "vs" : entry.id),
    html("th", {scope: "row", dir: "auto"}, form),
    comparedCell("head", describeHead(entry, words)),
    comparedCell("deprel"),
    comparedCell("upos"),
    html("td", {class: "sureness"}, describeConfidence(entry)),
    laterColumns.map((name) => html("td", {class: "long"}, cellOf(entry, name))));
}

// If two models are compared, a word in which they differ has the other model's row under its own.
export function drawTable(sentence, trees, index, captions) {
  const laterColumns = [...LATER_COLUMNS, ...sentence.columns.filter((name) => !isStandard(name))];
  const table = {trees, index, laterColumns};
  const otherTree = trees[1];
  const rows = [];
  for (const row of sentence.rows) {
    rows.push(drawRow(row, 0, table));
    if (otherTree && isWord(row) && wordDiffers(row, otherTree[row.id - 1])) rows.push(drawRow(row, 1, table));
  }
  const caption = otherTree ? html("caption", {}, `${captions[0]}. Rows marked “vs”: ${captions[1]}.`) : null;
  const headings = [...FIRST_HEADINGS, ...laterColumns].map((name) => html("th", {scope: "col"}, name));
  return html("table", {}, caption, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}
