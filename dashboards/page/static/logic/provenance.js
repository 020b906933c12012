// Tells guesses from people's work, by the comments that the library's `arcsweep.annotation.provenance`
// describes.
//
// A guessed tree is signed with its fingerprint, as `# parsed = 1a2b3c4d`. A correction in any editor breaks the
// match, and so makes the tree gold. If only some arcs are guesses, those words' ids follow the fingerprint.

import {commentOf, isChecked, withComment, withoutComment, wordsOf} from "./sentence.js";

const SIGNATURE = /^([0-9a-f]{8})(?: +(\d+(?:,\d+)*))?$/;
export const SYNTHETIC_WARNING = "This model was trained on synthetic data. It is no parser of real text.";
const WARNING_COMMENT = `# warning = ${SYNTHETIC_WARNING}`;

const CRC_TABLE = Uint32Array.from({length: 256}, (_, byte) => {
  let remainder = byte;
  for (let bit = 0; bit < 8; bit += 1) remainder = remainder & 1 ? 0xedb88320 ^ (remainder >>> 1) : remainder >>> 1;
  return remainder;
});

function crc32(bytes) {
  let remainder = 0xffffffff;
  for (const byte of bytes) remainder = CRC_TABLE[(remainder ^ byte) & 0xff] ^ (remainder >>> 8);
  return ~remainder >>> 0;
}

// JavaScript's own order is by UTF-16 units, which differs from Python's for characters past U+FFFF.
function byCodePoint(first, second) {
  let place = 0;
  while (place < first.length && first.codePointAt(place) === second.codePointAt(place)) place += 1;
  return (first.codePointAt(place) ?? -1) - (second.codePointAt(place) ?? -1);
}

// Returns a checksum of a sentence's words and tree, as eight hexadecimal digits. The library computes the same.
export function fingerprint(sentence) {
  const lines = wordsOf(sentence).map((word) => {
    const feats = word.feats.split("|").sort(byCodePoint).join("|");
    return [word.form, word.lemma, word.upos, word.xpos, feats, word.head, word.deprel].join("\t");
  });
  const bytes = new TextEncoder().encode(lines.join("\n").normalize("NFC"));
  return crc32(bytes).toString(16).padStart(8, "0");
}

const signatureOf = (sentence) => SIGNATURE.exec(commentOf(sentence, "parsed") ?? "");
const idsOf = (sentence) => wordsOf(sentence).map((word) => word.id);

// Returns the ids of the words whose arcs training leaves out.
export function guessedIds(sentence) {
  if (isChecked(sentence)) return [];
  const signature = signatureOf(sentence);
  if (!signature) return commentOf(sentence, "checked") === "no" ? idsOf(sentence) : [];
  const [, signedFingerprint, listedIds] = signature;
  if (signedFingerprint !== fingerprint(sentence)) return [];
  if (!listedIds) return idsOf(sentence);
  const guessed = listedIds.split(",");
  return idsOf(sentence).filter((id) => guessed.includes(id));
}

// Returns how much of a sentence training uses: "all", "some" or "none".
export function goldShare(sentence) {
  const guesses = guessedIds(sentence).length;
  if (!guesses) return "all";
  return guesses < wordsOf(sentence).length ? "some" : "none";
}

// Marks the arcs of these words, and no others, as guesses. The sentence is no longer checked.
export function withGuesses(sentence, ids) {
  const unchecked = withoutComment(sentence, "checked");
  if (!ids.length) return withoutComment(unchecked, "parsed");
  let signature = fingerprint(sentence);
  if (ids.length < wordsOf(sentence).length) signature += ` ${ids.join(",")}`;
  return withComment(unchecked, "parsed", signature);
}

// Keeps a sentence out of training until it is corrected or checked.
export const leaveOutOfTraining = (sentence) => withGuesses(sentence, idsOf(sentence));

// A bare `# checked = no` would outlast a correction, so a signature takes its place before one is made.
export function signIfUnchecked(sentence) {
  const isBare = commentOf(sentence, "checked") === "no" && !signatureOf(sentence);
  return isBare ? leaveOutOfTraining(sentence) : sentence;
}

export const isSyntheticWarning = (line) => line === WARNING_COMMENT;
export const hasSyntheticWarning = (sentence) => sentence.comments.some(isSyntheticWarning);

export function withSyntheticWarning(sentence) {
  return hasSyntheticWarning(sentence) ? sentence : {...sentence, comments: [...sentence.comments, WARNING_COMMENT]};
}
