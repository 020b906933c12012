// Splits and joins words and sentences. A tree stays a tree, and the tokens go on spelling the text.

import {newRow} from "./conllu.js";
import {changed, rehung} from "./edits.js";
import {arcsOf, attached, hasArcs, withArcs} from "./graph.js";
import {guessedIds, isSyntheticWarning, withGuesses} from "./provenance.js";
import {
  ancestorsOf, endsOf, glued, isEmptyNode, isGlued, isRange, isWord, itemsOf, joined, keyOf, miscWith, miscWithout,
  nameOf, rangeOf, spaced, tidy, withComment, withSpeltText, wordsOf,
} from "./sentence.js";

const SPARE = 1_000_000;  // No word has an id from here on.
const AFTER = ["SpaceAfter", "SpacesAfter"], SPELLING = ["TokenRange", "Verbatim"];
const OF_TOKENS = ["SpacesBefore", ...AFTER, ...SPELLING];

// Numbers the rows from `start` + 1. References follow, and those to a key of `merged` go to its value.
function renumbered(rows, merged = {}, start = 0) {
  const ids = new Map([["0", "0"]]);
  let word = start, node = 0;
  for (const row of rows) {
    if (isWord(row)) [word, node] = [word + 1, 0];
    if (!isRange(row)) ids.set(row.id, isEmptyNode(row) ? `${word}.${++node}` : String(word));
  }
  const now = (id) => ids.get(merged[id] ?? id);
  return rows.map((row) => {
    const moved = {...row, id: row.id.split("-").map(now).join("-"), head: now(row.head) ?? "_"};
    moved.fixed &&= moved.head !== "_";
    return hasArcs(row) ? withArcs(moved, arcsOf(row).map(([head, label]) => [now(head), label])) : moved;
  });
}

// Tokens that spell the word, each but the last with a space after it if the word had one there.
function asTokens(word, parts) {
  let rest = tidy(word.form).normalize("NFC");
  const tokens = parts.map((part, index) => {
    if (!rest.startsWith(part.form)) return null;
    const after = rest.slice(part.form.length), own = index ? [] : miscWithout(word, [...AFTER, ...SPELLING]);
    rest = after.trimStart();
    if (index < parts.length - 1) return glued({...part, misc: joined(own)}, rest === after);
    return {...part, misc: joined(miscWith(word, AFTER))};
  });
  if (rest || tokens.includes(null)) {
    throw new Error(`Those words do not spell “${word.form}”. Use “Split within one token” for a contraction.`);
  }
  return tokens;
}

// `typed` has spaces between the new words. The first keeps the annotation, and the others depend on it.
export function splitWord(given, id, typed, withinToken) {
  const sentence = spaced(given), word = wordsOf(sentence)[id - 1], range = rangeOf(sentence.rows, word);
  const forms = tidy(typed).normalize("NFC").split(" ");
  if (forms.length < 2) throw new Error("Put a space where the word is to be split.");
  if (forms.some((form) => /^\p{M}/u.test(form))) throw new Error("An accent cannot be split from its letter.");
  let parts = forms.map((form, index) => (index
    ? newRow({id: String(SPARE + index), form, head: id, deprel: "dep"})
    : {...word, form, lemma: word.lemma === "_" ? "_" : form}));
  const last = parts.at(-1).id;
  if (!range && withinToken) {
    if (/\s/.test(word.form)) throw new Error("A multiword token cannot hold a space.");
    parts[0].misc = joined(miscWithout(word, OF_TOKENS));
    parts.unshift(newRow({id: `${id}-${last}`, form: word.form, misc: joined(miscWith(word, OF_TOKENS))}));
  } else if (!range) {
    parts = asTokens(word, parts);
  }
  const rows = sentence.rows.flatMap((row) => {
    if (row === range && endsOf(row)[1] === +id) return {...row, id: `${endsOf(row)[0]}-${last}`};
    return row === word ? parts : row;
  });
  return spaced(changed(sentence, renumbered(rows)));
}

// With the next word. The result has the annotation of the one that the other depends on, or else of the first.
export function joinWords(given, id) {
  const sentence = spaced(given), words = wordsOf(sentence), [first, second] = words.slice(id - 1);
  if (!second) throw new Error("This is the sentence's last word.");
  const [range, other] = [first, second].map((word) => rangeOf(sentence.rows, word));
  if (range !== other) throw new Error(`Join the words of the token “${(range ?? other).form}” first.`);
  const main = ancestorsOf(words, first).includes(second) ? second : first, gap = range || isGlued(first) ? "" : " ";
  const isWhole = range?.id === `${first.id}-${second.id}`;
  const misc = [...miscWithout(first, [...AFTER, ...SPELLING]), ...miscWithout(second, SPELLING)];
  if (isWhole) misc.push(...itemsOf(range.misc));
  const form = isWhole ? range.form : first.form + gap + second.form;
  const word = {
    ...main, id, form,
    head: [first.id, second.id].includes(main.head) ? "_" : main.head,
    lemma: main.lemma === "_" ? "_" : form,
    misc: joined(misc.filter((item, index) => misc.findIndex((seen) => nameOf(seen) === nameOf(item)) === index)),
  };
  const kept = sentence.rows.filter((row) => row !== second && !(isWhole && row === range));
  return spaced(changed(sentence, renumbered(kept.map((row) => (row === first ? word : row)), {[second.id]: id})));
}

// Moving the end of a sentence corrects none of its arcs, so guesses stay guesses. While the words are renumbered,
// each carries the flag `isGuess`, which an arc that the cut makes up gets too.
function withGuessesFlagged(sentence) {
  const guessed = new Set(guessedIds(sentence));
  return {...sentence, rows: sentence.rows.map((row) => ({...row, isGuess: guessed.has(row.id)}))};
}

function signedFromFlags(sentence, rows) {
  const guessed = rows.filter((row) => row.isGuess).map((row) => row.id);
  return withGuesses({...sentence, rows: rows.map(({isGuess, ...row}) => row)}, guessed);
}

// Words whose heads are not among these rows depend on the highest of them, which becomes the root.
function selfContained(rows, words, scheme) {
  const inside = new Set(rows.map((row) => row.id));
  const depth = (word) => ancestorsOf(words, word).length + SPARE * (word.upos === "PUNCT" && word.head !== "0");
  const loose = rows.filter((row) => row.head !== "_" && !inside.has(row.head)).sort((a, b) => depth(a) - depth(b));
  return renumbered(rows.map((row) => {
    if (!loose.includes(row) || row.head === "0") return row;
    if (row === loose[0]) return {...rehung(row, "0", scheme), fixed: false};
    return {...rehung(row, loose[0].id, scheme), fixed: false, isGuess: true};
  }));
}

// Two sentences, of which the second starts with this word and has the id `name`.
export function splitSentence(given, id, name, scheme) {
  const sentence = spaced(withGuessesFlagged(given)), words = wordsOf(sentence);
  const range = rangeOf(sentence.rows, words[id - 1]);
  if (id === "1") throw new Error("The sentence already starts with this word.");
  if (range && endsOf(range)[0] < +id) throw new Error(`A sentence cannot start inside the token “${range.form}”.`);
  const cut = sentence.rows.indexOf(range ?? words[id - 1]);
  const half = (of, rows) => signedFromFlags(withSpeltText({...of, rows}), selfContained(rows, words, scheme));
  const second = withComment({...sentence, comments: sentence.comments.filter(isSyntheticWarning)}, "sent_id", name);
  return [half(sentence, sentence.rows.slice(0, cut)), half(second, sentence.rows.slice(cut))];
}

// The second's root depends on the first's. Its comments stay, but for those that a sentence can have only once.
export function joinSentences(first, second) {
  if (!second) throw new Error("This is the last sentence.");
  const has = (pattern) => second.comments.some((line) => pattern.test(line));
  if (has(/^#\s*newdoc\b/)) throw new Error("The next sentence starts another document.");
  if (String(first.columns) !== String(second.columns)) throw new Error("The next sentence has other columns.");
  const root = wordsOf(first).find((word) => word.head === "0");
  const before = spaced(withGuessesFlagged(first));
  const added = renumbered(spaced(withGuessesFlagged(second)).rows, {}, SPARE).map((row) => {
    if (!root || row.head !== "0") return row;
    return {...attached(row, root.id, "parataxis"), fixed: false, isGuess: true};
  });
  if (has(/^#\s*newpar\b/)) added[0] = {...added[0], misc: joined([...itemsOf(added[0].misc), "NewPar=Yes"])};
  const once = /^(sent_id|parallel_id|text|checked|parsed|newpar\b.*|global\.columns)$/;
  const isRepeated = (line) => once.test(keyOf(line)) || (isSyntheticWarning(line) && before.comments.includes(line));
  const comments = [...before.comments, ...second.comments.filter((line) => !isRepeated(line))];
  const enhanced = first.enhanced || second.enhanced;
  return withSpeltText(signedFromFlags({...before, comments, enhanced}, renumbered([...before.rows, ...added])));
}
