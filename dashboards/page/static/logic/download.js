// What a download holds, and what training will make of it.

import {PROBLEMS, problemsOf} from "./checks.js";
import {write} from "./conllu.js";
import {isAsOpened, isFile, lacksHeads} from "./document.js";
import {connectGraph} from "./graph.js";
import {goldShare, leaveOutOfTraining} from "./provenance.js";
import {isInCycle, isWord, wordsOf} from "./sentence.js";

// A cycle, or a head that is no word's number, would make training refuse the whole file.
function hasImpossibleHeads(sentence) {
  const words = wordsOf(sentence);
  const isPossible = (head) => head === "_" || (/^\d+$/.test(head) && Number(head) <= words.length);
  return words.some((word) => !isPossible(word.head) || isInCycle(words, word));
}

const everyWordReachesRoot = (sentence) => !hasImpossibleHeads(sentence) && !lacksHeads(sentence);

// Returns the kinds of problem that edits have brought into a sentence. Those that it came with, such as a treebank's
// own labels or words with no head, are its annotators' choice.
function newProblems(doc, sentence, scheme) {
  if (isAsOpened(doc, sentence)) return [];
  const kindsIn = (version) => problemsOf(version, scheme).map((problem) => problem.kind);
  const inherited = kindsIn(doc.original[sentence.origin]);
  return kindsIn(sentence).filter((kind) => !inherited.includes(kind));
}

function isUnfinished(doc, sentence, scheme) {
  return hasImpossibleHeads(sentence) || newProblems(doc, sentence, scheme).length > 0;
}

// A word that was split off has no tag yet, and UD's format needs one.
function withFillerTags(sentence) {
  const rows = sentence.rows.map((row) => (isWord(row) && row.upos === "_" ? {...row, upos: "X"} : row));
  return {...sentence, rows};
}

// Returns a sentence as it is written to a file. It is the same object if it needs no mending and no mark.
export function asWritten(doc, sentence, scheme) {
  let written = sentence;
  if (sentence.enhanced && !isAsOpened(doc, sentence) && everyWordReachesRoot(sentence)) {
    written = {...written, rows: connectGraph(written.rows)};
  }
  if (!isUnfinished(doc, sentence, scheme)) return written;
  if (newProblems(doc, sentence, scheme).includes(PROBLEMS.tag)) written = withFillerTags(written);
  return leaveOutOfTraining(written);
}

// Returns the text of the download. A file that needs no change is given back exactly as it came.
export function downloadOf(doc, scheme) {
  const written = doc.sentences.map((sentence) => asWritten(doc, sentence, scheme));
  const isUntouched = isFile(doc) && !doc.edited && written.every((sentence) => isAsOpened(doc, sentence));
  return isUntouched ? doc.source : write(written, doc.tail);
}

// Returns how training treats a sentence: "all", "some" or "none" as `goldShare` gives them, or "unfinished".
export function trainingUse(doc, sentence, scheme) {
  return isUnfinished(doc, sentence, scheme) ? "unfinished" : goldShare(sentence);
}
