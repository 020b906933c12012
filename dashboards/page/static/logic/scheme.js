// The labels, tags and features to offer and to allow: the model's own, and those of Universal Dependencies.

import {withoutSubtype} from "./graph.js";

const UD_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split(" ");
const UD_LABELS = `acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
  dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum
  vocative xcomp`.split(/\s+/);
const UD_FEATURE = /^[A-Z][A-Za-z0-9]*(\[[a-z0-9]+\])?=[A-Z0-9][A-Za-z0-9]*(,[A-Z0-9][A-Za-z0-9]*)*$/;

const isUdLabel = (label) => /^[a-z]+(:[a-z]+)?$/.test(label) && UD_LABELS.includes(withoutSubtype(label));

// `_` counts as a class only for a model that has no other.
const withoutBlank = (classes) => (classes.length > 1 ? classes.filter((name) => name !== "_") : classes);

// Returns the scheme for a reply of /v1/labels. With no reply, it is that of Universal Dependencies.
export function schemeOf({root_labels = [], labels = [], tags = {}, features = {}} = {}) {
  const xposByTag = new Map(Object.entries(tags));
  const featuresByTag = new Map(Object.entries(features));
  const knownRootLabels = withoutBlank(root_labels);
  const knownLabels = withoutBlank(labels);
  const knownTags = withoutBlank([...xposByTag.keys()]);
  const knownFeatures = new Set([...featuresByTag.values()].flat());
  const offeredRootLabels = knownRootLabels.length ? knownRootLabels : ["root"];
  const offeredLabels = knownLabels.length ? knownLabels : UD_LABELS;
  return {
    root: offeredRootLabels[0],
    tags: knownTags.length ? knownTags : UD_TAGS,
    labelsFor: (head) => (head === "0" ? offeredRootLabels : offeredLabels),
    xposFor: (tag) => xposByTag.get(tag) ?? [],
    featuresFor: (tag) => featuresByTag.get(tag) ?? [],
    allowsTag: (tag) => knownTags.includes(tag) || UD_TAGS.includes(tag),
    allowsFeature: (feature) => knownFeatures.has(feature) || UD_FEATURE.test(feature),
    allowsLabel(head, label) {
      if (head === "0") return knownRootLabels.includes(label) || label.toLowerCase() === "root";
      return knownLabels.includes(label) || isUdLabel(label);
    },
  };
}

// Returns what was typed, or the only choice that it is the start of. Capitals do not matter. A label gains no subtype.
export function autocomplete(typed, choices) {
  if (choices.some((choice) => typed === choice || typed === withoutSubtype(choice))) return typed;
  const matches = choices.filter((choice) => choice.toLowerCase().startsWith(typed.toLowerCase()));
  const wholeMatch = matches.find((choice) => choice.length === typed.length);
  if (wholeMatch !== undefined) return wholeMatch;
  return matches.length === 1 ? matches[0] : typed;
}
