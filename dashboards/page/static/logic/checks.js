// What stands between a sentence and the mark `# checked = yes`, which promises valid CoNLL-U.

import {sortedFeatures} from "./edits.js";
import {attached, connected, hasArcs} from "./graph.js";
import {
  ancestorsOf, commentOf, endsOf, glued, isRange, isWord, itemsOf, rangeOf, spaced, tidy, withComment, wordsOf,
} from "./sentence.js";

const named = (words) => new Intl.ListFormat("en-GB").format(words.map((word) => `${word.id} “${word.form}”`));

export const PROBLEMS = {
  head: "No head",
  cycle: "A cycle",
  roots: "More than one root",
  label: "No valid label",
  tag: "No valid tag",
  features: "Features not like Case=Nom",
  form: "A blank word",
  range: "A token's range is past the last word",
};

// Each is {kind, words, text}: one of `PROBLEMS`, the words at fault, and a sentence for the user.
export function problemsOf(sentence, scheme) {
  const words = wordsOf(sentence), problems = [];
  const report = (kind, found) => {
    if (found.length) problems.push({kind, words: found, text: `${kind}: ${named(found)}.`});
  };
  const hasHead = (word) => /^(0|[1-9]\d*)$/.test(word.head) && +word.head <= words.length;
  const roots = words.filter((word) => word.head === "0");
  report(PROBLEMS.head, words.filter((word) => !hasHead(word)));
  report(PROBLEMS.cycle, words.filter((word) => ancestorsOf(words, word).includes(word)));
  report(PROBLEMS.roots, roots.length > 1 ? roots : []);
  report(PROBLEMS.label, words.filter((word) => hasHead(word) && !scheme.allowsLabel(word.head, word.deprel)));
  report(PROBLEMS.tag, words.filter((word) => !scheme.allowsTag(word.upos) || /\s/.test(word.xpos)));
  report(PROBLEMS.features, words.filter((word) => !itemsOf(word.feats).every(scheme.allowsFeature)));
  report(PROBLEMS.form, words.filter((word) => !tidy(word.form)));
  report(PROBLEMS.range, sentence.rows.filter((row) => endsOf(row)[1] > words.length));
  return problems;
}

// An id that none of these sentences has.
export function freeId(wanted, sentences) {
  const taken = new Set(sentences.map((sentence) => commentOf(sentence, "sent_id")));
  let id = wanted;
  for (let number = 2; taken.has(id); number += 1) id = `${wanted}-${number}`;
  return id;
}

const composed = (text) => text.normalize("NFC").replace(/^\s+|\s+$|(?<=\s)\s+/g, "") || "_";

function polished(row, rows) {
  const own = /^\d+$/.test(row.deps) ? {...row, deps: "_", misc: "_"} : {...row};  // CoNLL-X has a second tree there.
  for (const column of ["form", "lemma", "xpos", "misc"]) own[column] = composed(own[column]);
  if (!isWord(row)) return own;
  const word = {...rangeOf(rows, row) ? glued(own, false) : own, feats: sortedFeatures(itemsOf(row.feats))};
  return word.deprel.toLowerCase() === "root" ? attached(word, word.head, "root") : word;
}

// Refuses a sentence with problems. It mends what needs no decision: the id, the text, spaces, order and the graph.
export function checked(sentences, index, scheme) {
  const sentence = sentences[index], [problem] = problemsOf(sentence, scheme);
  if (problem) throw new Error(`This sentence cannot be checked yet. ${problem.text}`);
  const rows = sentence.rows.map((row) => polished(row, sentence.rows));
  const hasGraph = sentence.enhanced || rows.some((row) => hasArcs(row) || !(isWord(row) || isRange(row)));
  const comments = sentence.comments.map((line) => line.normalize("NFC"));
  const wanted = commentOf({comments}, "sent_id")?.replace(/\s+/g, "-") || String(index + 1);
  const id = freeId(wanted, sentences.filter((_, place) => place !== index));
  const mended = withComment({...sentence, comments, rows: hasGraph ? connected(rows) : rows}, "sent_id", id);
  return withComment(spaced(mended), "checked", "yes");
}
