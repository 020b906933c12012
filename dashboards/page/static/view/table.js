// Draws a sentence as a table of all its rows and columns. Those that fit a phone come first.

import {STANDARD, cellOf} from "../logic/conllu.js";
import {isWord} from "../logic/sentence.js";
import {classes, html} from "./dom.js";
import {headOf, sureness, wordAttributes} from "./words.js";

const LATER = ["LEMMA", "XPOS", "FEATS", "DEPS", "MISC"];

// A word that is compared has the other model's row under its own, wherever the two differ.
export function drawTable(sentence, trees, index, captions) {
  const later = [...LATER, ...sentence.columns.filter((name) => !STANDARD.includes(name))];

  function draw(row, side) {
    const words = trees[side], word = isWord(row) ? words[row.id - 1] : row;
    const other = isWord(row) && trees[1 - side]?.[row.id - 1];
    const cell = (name, content = word[name]) =>
      html("td", {class: classes({differs: other && word[name] !== other[name]})}, content);
    const place = {sentence: index, side, word: row.id - 1};
    const form = isWord(row) ? html("button", wordAttributes(word, words, place), word.form) : word.form;
    return html("tr", {class: classes({other: side, token: !isWord(row), unsure: word.unsure, fixed: word.fixed})},
      html("td", {}, side ? "vs" : word.id),
      html("th", {scope: "row", dir: "auto"}, form),
      cell("head", headOf(word, words)), cell("deprel"), cell("upos"),
      html("td", {class: "sureness"}, sureness(word)),
      later.map((name) => html("td", {class: "long"}, cellOf(word, name))));
  }

  const isCompared = (row) => isWord(row) && trees[1]
    && ["head", "deprel", "upos"].some((name) => row[name] !== trees[1][row.id - 1][name]);
  const headings = ["ID", "FORM", "HEAD", "DEPREL", "UPOS", "Confidence", ...later];
  return html("table", {},
    trees[1] && html("caption", {}, `${captions[0]}. Rows marked “vs”: ${captions[1]}.`),
    html("thead", {}, html("tr", {}, headings.map((name) => html("th", {scope: "col"}, name)))),
    html("tbody", {}, sentence.rows.flatMap((row) => [draw(row, 0), isCompared(row) && draw(row, 1)])));
}
