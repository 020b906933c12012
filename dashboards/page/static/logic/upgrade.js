// Reads a document from a draft of format 1. There, `gold` said whether unmarked trees were people's work, and every
// edit or parse marked its sentence `# checked = no`.

import {write} from "./conllu.js";
import {isAsOpened, openFile, unpacked} from "./document.js";
import {fingerprint, goldShare, leftOut, withGuesses} from "./provenance.js";
import {wordingOf} from "./reading.js";
import {commentOf, isChecked, wordsOf} from "./sentence.js";

// The columns that splitting or joining sentences leaves alone.
const entryOf = (word) => [word.form, word.lemma, word.upos, word.xpos, word.feats].join("\t");

// Moving the end of a sentence is no correction. `entries` are those of all the words that the document came with.
function isCorrected(sentence, original, entries) {
  const isRecut = wordingOf(sentence) !== wordingOf(original);
  if (isRecut) return wordsOf(sentence).some((word) => word.fixed || !entries.has(entryOf(word)));
  return fingerprint(sentence) !== fingerprint(original);
}

// Only a new parse left confidences in the words themselves. An arc that was set afterwards is fixed.
function upgradedEdit(sentence, original, entries) {
  if (isChecked(sentence)) return sentence;
  const guesses = wordsOf(sentence).filter((word) => word.confidence !== undefined && !word.fixed);
  if (guesses.length) return withGuesses(sentence, guesses.map((word) => word.id));
  if (isCorrected(sentence, original, entries)) return withGuesses(sentence, []);
  const isStillGold = goldShare(original) === "all" && commentOf(sentence, "checked") !== "no";
  return isStillGold ? sentence : leftOut(sentence);
}

const signedUnlessChecked = (sentence) => (isChecked(sentence) ? sentence : leftOut(sentence));

export function fromFormat1({gold, ...draft}) {
  const doc = unpacked(draft);
  const {source, original} = gold ? doc : openFile(doc.name, write(doc.original.map(signedUnlessChecked), doc.tail));
  const entries = new Set(original.flatMap(wordsOf).map(entryOf));
  const sentences = doc.sentences.map((sentence) => {
    const opened = original[sentence.origin];
    return isAsOpened(doc, sentence) ? opened : upgradedEdit(sentence, opened, entries);
  });
  return {...doc, source, original, sentences};
}
