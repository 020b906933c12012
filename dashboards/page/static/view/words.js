// What the tree, the table and the panel all say of a word.

import {hasFixedLabel} from "../logic/edits.js";
import {classes, percent} from "./dom.js";

// Returns a word's place as the text that its elements carry.
export const placeKey = ({sentence, side, word}) => `${sentence}/${side}/${word}`;

// Returns the place of a word's element, or of the word that an arc's element points to.
export function placeOf(node) {
  const key = node.dataset.key ?? node.dataset.word;
  const [sentence, side, word] = key.split("/").map(Number);
  return {sentence, side, word};
}

// Returns the text between Unicode's isolating marks, so that a right-to-left word does not reorder what is round it.
export const isolate = (text) => `\u2068${text}\u2069`;

// Returns the number of a word's head, with its form if it is one of these words.
export function describeHead(word, words) {
  const head = words[word.head - 1];
  return head ? `${word.head} ${isolate(head.form)}` : word.head;
}

// Returns how sure the model is of a word's head, or the head that it would choose instead.
export function describeConfidence(word) {
  if (word.fixed) return hasFixedLabel(word) ? "fixed" : "head fixed";
  if (word.confidence === 0 && word.guess) return `model: head ${word.guess.head}`;
  return word.confidence === undefined ? "" : percent(word.confidence);
}

// Returns the attributes of the element that selects a word. Tab stops only at a tree's first word.
export function wordAttributes(word, words, place) {
  const facts = [`${word.id} ${word.form}`, word.upos, word.deprel, `head ${describeHead(word, words)}`];
  if (word.unsure) facts.push("unsure");
  if (word.unseen) facts.push("unseen");
  return {
    "class": classes({word: true, unseen: word.unseen, mapped: word.vector === "mapped", faulty: word.faulty}),
    "data-key": placeKey(place),
    "tabindex": place.word === 0 ? 0 : -1,
    "aria-label": facts.filter(Boolean).join(", "),
  };
}
