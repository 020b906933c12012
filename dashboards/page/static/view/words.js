// What the tree, the table and the panel all say of a word.

import {classes, percent} from "./dom.js";

export const keyOf = ({sentence, side, word}) => `${sentence}/${side}/${word}`;

// Of a word, or of the arc that points to it.
export function placeOf(node) {
  const [sentence, side, word] = (node.dataset.key ?? node.dataset.word).split("/").map(Number);
  return {sentence, side, word};
}

// The marks keep a right-to-left word from reordering what is round it.
export const isolated = (text) => `\u2068${text}\u2069`;

export function headOf(word, words) {
  const head = words[word.head - 1];
  return head ? `${word.head} ${isolated(head.form)}` : word.head;
}

export function sureness(word) {
  if (word.fixed) return "fixed";
  if (word.confidence === 0 && word.guess) return `model: head ${word.guess.head}`;
  return word.confidence === undefined ? "" : percent(word.confidence);
}

// Of the element that selects a word. Only one in each tree is a stop for Tab.
export function wordAttributes(word, words, place) {
  const facts = [`${word.id} ${word.form}`, word.upos, word.deprel, `head ${headOf(word, words)}`];
  return {
    "class": classes({word: true, unseen: word.unseen, mapped: word.vector === "mapped", faulty: word.faulty}),
    "data-key": keyOf(place),
    "tabindex": place.word ? -1 : 0,
    "aria-label": [...facts, word.unsure && "unsure", word.unseen && "unseen"].filter(Boolean).join(", "),
  };
}
