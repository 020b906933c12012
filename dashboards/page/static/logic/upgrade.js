// Reads a document from a draft of format 1. There, `gold` said whether unmarked trees were people's work, and every
// edit or parse marked its sentence `# checked = no`.

import {write} from "./conllu.js";
import {isAsOpened, openFile, unpackDraft} from "./document.js";
import {fingerprint, goldShare, leaveOutOfTraining, withGuesses} from "./provenance.js";
import {wordingOf} from "./reading.js";
import {commentOf, isChecked, wordsOf} from "./sentence.js";

// Returns those of a word's columns that splitting or joining sentences leaves alone, as one string.
const entryOf = (word) => [word.form, word.lemma, word.upos, word.xpos, word.feats].join("\t");

// Moving the end of a sentence is no correction. `entries` are those of all the words that the document came with.
function isCorrected(sentence, original, entries) {
  const hasOtherWords = wordingOf(sentence) !== wordingOf(original);
  if (hasOtherWords) return wordsOf(sentence).some((word) => word.fixed || !entries.has(entryOf(word)));
  return fingerprint(sentence) !== fingerprint(original);
}

// Returns an edited sentence with the signature that says which of its arcs are guesses.
function upgradeEdited(sentence, original, entries) {
  if (isChecked(sentence)) return sentence;
  // Only a new parse left confidences in the words themselves. An arc that was set afterwards is fixed.
  const guessed = wordsOf(sentence).filter((word) => word.confidence !== undefined && !word.fixed);
  if (guessed.length) return withGuesses(sentence, guessed.map((word) => word.id));
  if (isCorrected(sentence, original, entries)) return withGuesses(sentence, []);
  const isStillGold = goldShare(original) === "all" && commentOf(sentence, "checked") !== "no";
  return isStillGold ? sentence : leaveOutOfTraining(sentence);
}

// Opens a document's file again, with every sentence that is not checked signed as a guess.
function reopenAsGuesses(doc) {
  const signed = doc.original.map((sentence) => (isChecked(sentence) ? sentence : leaveOutOfTraining(sentence)));
  return openFile(doc.name, write(signed, doc.tail));
}

export function fromFormat1({gold, ...draft}) {
  const doc = unpackDraft(draft);
  const {source, original} = gold ? doc : reopenAsGuesses(doc);
  const entries = new Set(original.flatMap(wordsOf).map(entryOf));
  const sentences = doc.sentences.map((sentence) => {
    const opened = original[sentence.origin];
    return isAsOpened(doc, sentence) ? opened : upgradeEdited(sentence, opened, entries);
  });
  return {...doc, source, original, sentences};
}
