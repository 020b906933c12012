// The labels, tags and features to offer and to allow: the model's own, and those of Universal Dependencies.

import {baseOf} from "./graph.js";

const UD_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split(" ");
const UD_LABELS = `acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
  dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum
  vocative xcomp`.split(/\s+/);
const UD_FEATURE = /^[A-Z][A-Za-z0-9]*(\[[a-z0-9]+\])?=[A-Z0-9][A-Za-z0-9]*(,[A-Z0-9][A-Za-z0-9]*)*$/;

// `_` is a class of its own only to a model that has no other.
const named = (values) => (values.length > 1 ? values.filter((value) => value !== "_") : values);

// From a reply of /v1/labels.
export function schemeOf({root_labels = [], labels = [], tags = {}, features = {}} = {}) {
  const xpos = new Map(Object.entries(tags)), byTag = new Map(Object.entries(features));
  const [roots, below, upos] = [root_labels, labels, [...xpos.keys()]].map(named);
  const known = new Set([...byTag.values()].flat());
  const isUd = (label) => /^[a-z]+(:[a-z]+)?$/.test(label) && UD_LABELS.includes(baseOf(label));
  return {
    root: roots[0] ?? "root",
    tags: upos.length ? upos : UD_TAGS,
    labelsFor: (head) => (head === "0" ? (roots.length ? roots : ["root"]) : below.length ? below : UD_LABELS),
    xposFor: (tag) => xpos.get(tag) ?? [],
    featuresFor: (tag) => byTag.get(tag) ?? [],
    allowsTag: (tag) => upos.includes(tag) || UD_TAGS.includes(tag),
    allowsFeature: (feature) => known.has(feature) || UD_FEATURE.test(feature),
    allowsLabel: (head, label) =>
      (head === "0" ? roots.includes(label) || label.toLowerCase() === "root" : below.includes(label) || isUd(label)),
  };
}

// What was typed, or the only choice that it is the start of. Capitals do not matter. A label gains no subtype.
export function completed(typed, choices) {
  const starting = choices.filter((choice) => choice.toLowerCase().startsWith(typed.toLowerCase()));
  if (choices.some((choice) => [choice, baseOf(choice)].includes(typed))) return typed;
  return starting.find((choice) => choice.length === typed.length) ?? (starting.length === 1 ? starting[0] : typed);
}
