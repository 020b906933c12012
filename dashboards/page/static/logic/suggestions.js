// The suggestions that `arcsweep audit --out` leaves in MISC, as the library's `evaluation/audit/marks.py` describes.
//
// A suggestion is {column, score, value}, where `column` is a key of the word's row, such as "deprel".

import {setColumn, setHead} from "./edits.js";
import {itemsOf, joinItems, miscWithout, wordsOf} from "./sentence.js";

const SUGGESTION = /^Audit(HEAD|DEPREL|UPOS|FEATS|LEMMA)=([\d.]+):(.+)$/;

const itemNameOf = (column) => `Audit${column.toUpperCase()}`;
const unescaped = (value) => value.replace(/\\([\\p])/g, (_, letter) => (letter === "p" ? "|" : "\\"));

// Returns a word's suggestions, the likeliest first.
export function suggestionsFor(word) {
  if (!word.misc.includes("Audit")) return [];
  const matches = itemsOf(word.misc).map((item) => SUGGESTION.exec(item)).filter(Boolean);
  return matches
    .map(([, heading, score, value]) => ({column: heading.toLowerCase(), score: Number(score), value: unescaped(value)}))
    .sort((first, second) => second.score - first.score);
}

// Returns the place of each word that has a suggestion, with its highest `score`. The likeliest error is first.
export function doubtedPlaces(doc) {
  const places = [];
  for (const [sentence, content] of doc.sentences.entries()) {
    for (const [word, row] of wordsOf(content).entries()) {
      const [likeliest] = suggestionsFor(row);
      if (likeliest) places.push({sentence, word, side: 0, score: likeliest.score});
    }
  }
  return places.sort((first, second) => second.score - first.score);
}

// Returns the sentence with these items of MISC in place of a word's suggestion for a column.
function withItems(sentence, id, column, items) {
  const settle = (row) => ({...row, misc: joinItems([...miscWithout(row, [itemNameOf(column)]), ...items])});
  return {...sentence, rows: sentence.rows.map((row) => (row.id === id ? settle(row) : row))};
}

export function accept(sentence, id, {column, value}, scheme) {
  const corrected = column === "head" ? setHead(sentence, id, value, scheme) : setColumn(sentence, id, column, value);
  return withItems(corrected, id, column, []);
}

// The mark stays in the file, so that a later audit does not raise the same doubt.
export const dismiss = (sentence, id, {column}) => withItems(sentence, id, column, [`${itemNameOf(column)}=dismissed`]);

// Returns the row with its suggested head under the id that `newId` gives that word. If the word has gone, so has this.
export function withRenumberedSuggestion(row, newId) {
  const suggestion = suggestionsFor(row).find(({column}) => column === "head");
  if (!suggestion) return row;
  const name = itemNameOf("head");
  const head = newId(suggestion.value);
  const items = head && head !== newId(row.id) ? [`${name}=${suggestion.score}:${head}`] : [];
  return {...row, misc: joinItems([...miscWithout(row, [name]), ...items])};
}
