// What stands between a sentence and the mark `# checked = yes`, which promises valid CoNLL-U.

import {sortedFeatures} from "./edits.js";
import {attached, connected, hasArcs} from "./graph.js";
import {
  ancestorsOf, commentOf, endsOf, glued, isRange, isWord, itemsOf, rangeOf, spaced, tidy, withComment, wordsOf,
} from "./sentence.js";

const named = (words) => new Intl.ListFormat("en-GB").format(words.map((word) => `${word.id} “${word.form}”`));

// Each is {words, text}: the words at fault, and a sentence for the user.
export function problemsOf(sentence, scheme) {
  const words = wordsOf(sentence), problems = [];
  const report = (text, found) => found.length && problems.push({words: found, text: `${text}: ${named(found)}.`});
  const hasHead = (word) => /^(0|[1-9]\d*)$/.test(word.head) && +word.head <= words.length;
  const roots = words.filter((word) => word.head === "0");
  report("No head", words.filter((word) => !hasHead(word)));
  report("A cycle", words.filter((word) => ancestorsOf(words, word).includes(word)));
  report("More than one root", roots.length > 1 ? roots : []);
  report("No valid label", words.filter((word) => hasHead(word) && !scheme.allowsLabel(word.head, word.deprel)));
  report("No valid tag", words.filter((word) => !scheme.allowsTag(word.upos) || /\s/.test(word.xpos)));
  report("Features not like Case=Nom", words.filter((word) => !itemsOf(word.feats).every(scheme.allowsFeature)));
  report("A blank word", words.filter((word) => !tidy(word.form)));
  report("A token's range is past the last word", sentence.rows.filter((row) => endsOf(row)[1] > words.length));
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
