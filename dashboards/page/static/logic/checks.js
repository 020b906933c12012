// What stands between a sentence and the mark `# checked = yes`, which promises valid CoNLL-U.

import {HEAD_PATTERN, sortedFeatures} from "./edits.js";
import {connectGraph, hasEnhancedArcs, withBasicArc} from "./graph.js";
import {
  collapseSpaces, commentOf, endsOf, isInCycle, isRange, isWord, itemsOf, rangeOf, reconcileSpacing, withComment,
  withSpaceAfter, wordsOf,
} from "./sentence.js";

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

const PROBLEMS_OF_HEADS = [PROBLEMS.head, PROBLEMS.cycle, PROBLEMS.roots];

const listWords = (words) => new Intl.ListFormat("en-GB").format(words.map((word) => `${word.id} “${word.form}”`));

// Returns a {kind, words, text} for each problem: one of `PROBLEMS`, the words at fault, and a sentence for the user.
export function problemsOf(sentence, scheme) {
  const words = wordsOf(sentence);
  const roots = words.filter((word) => word.head === "0");
  const hasHead = (word) => HEAD_PATTERN.test(word.head) && Number(word.head) <= words.length;
  const wordsAtFault = [
    [PROBLEMS.head, words.filter((word) => !hasHead(word))],
    [PROBLEMS.cycle, words.filter((word) => isInCycle(words, word))],
    [PROBLEMS.roots, roots.length > 1 ? roots : []],
    [PROBLEMS.label, words.filter((word) => hasHead(word) && !scheme.allowsLabel(word.head, word.deprel))],
    [PROBLEMS.tag, words.filter((word) => !scheme.allowsTag(word.upos) || /\s/.test(word.xpos))],
    [PROBLEMS.features, words.filter((word) => !itemsOf(word.feats).every(scheme.allowsFeature))],
    [PROBLEMS.form, words.filter((word) => !collapseSpaces(word.form))],
    [PROBLEMS.range, sentence.rows.filter((row) => isRange(row) && endsOf(row).last > words.length)],
  ];
  return wordsAtFault
    .filter(([, faulty]) => faulty.length)
    .map(([kind, faulty]) => ({kind, words: faulty, text: `${kind}: ${listWords(faulty)}.`}));
}

// Returns the text of the first problem for which no parser could keep a sentence's fixed arcs, or else "".
export function problemOfFixedArcs(sentence, scheme) {
  const rows = sentence.rows.map((row) => (row.fixed ? row : {...row, head: "_"}));
  for (const {kind, words} of problemsOf({...sentence, rows}, scheme)) {
    const fixed = words.filter((word) => word.fixed);
    if (fixed.length && PROBLEMS_OF_HEADS.includes(kind)) return `${kind}: ${listWords(fixed)}.`;
  }
  return "";
}

// Returns an id that none of these sentences has: the wanted one, or that with a number after it.
export function freeId(wanted, sentences) {
  const taken = new Set(sentences.map((sentence) => commentOf(sentence, "sent_id")));
  let id = wanted;
  for (let number = 2; taken.has(id); number += 1) id = `${wanted}-${number}`;
  return id;
}

// Returns a cell in Unicode's composed form, with no space at its ends and never two spaces together.
const normaliseCell = (cell) => cell.normalize("NFC").replace(/^\s+|\s+$|(?<=\s)\s+/g, "") || "_";

// Mends what UD's format forbids in one of these rows, where that needs no decision.
function normaliseRow(original, rows) {
  let row = {...original};
  if (/^\d+$/.test(row.deps)) {  // CoNLL-X has a second tree in the last two columns.
    row.deps = "_";
    row.misc = "_";
  }
  for (const column of ["form", "lemma", "xpos", "misc"]) row[column] = normaliseCell(row[column]);
  if (!isWord(row)) return row;
  if (rangeOf(rows, row)) row = withSpaceAfter(row, true);  // Only the multiword token itself may have SpaceAfter=No.
  row.feats = sortedFeatures(itemsOf(row.feats));
  return row.deprel.toLowerCase() === "root" ? withBasicArc(row, row.head, "root") : row;
}

// Returns the sentence at `index` marked as checked, or throws its first problem.
// It mends what needs no decision: the id, the text, spaces, the order of features, and the enhanced graph.
export function markChecked(sentences, index, scheme) {
  const sentence = sentences[index];
  const [problem] = problemsOf(sentence, scheme);
  if (problem) throw new Error(`This sentence cannot be checked yet. ${problem.text}`);

  let rows = sentence.rows.map((row) => normaliseRow(row, sentence.rows));
  const isOfGraph = (row) => hasEnhancedArcs(row) || !(isWord(row) || isRange(row));
  if (sentence.enhanced || rows.some(isOfGraph)) rows = connectGraph(rows);
  const comments = sentence.comments.map((line) => line.normalize("NFC"));
  const mended = {...sentence, comments, rows};

  const wantedId = commentOf(mended, "sent_id")?.replace(/\s+/g, "-") || String(index + 1);
  const named = withComment(mended, "sent_id", freeId(wantedId, sentences.toSpliced(index, 1)));
  return withComment(reconcileSpacing(named), "checked", "yes");
}
