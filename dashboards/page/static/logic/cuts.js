// Splits and joins words and sentences. A tree stays a tree, and the tokens go on spelling the text.

import {newRow} from "./conllu.js";
import {withCorrectedRows, withHead} from "./edits.js";
import {enhancedArcsOf, hasEnhancedArcs, withBasicArc, withEnhancedArcs} from "./graph.js";
import {guessedIds, isSyntheticWarning, withGuesses} from "./provenance.js";
import {
  ancestorsOf, collapseSpaces, commentKey, endsOf, hasSpaceAfter, isEmptyNode, isRange, isWord, itemName, itemsOf,
  joinItems, miscWith, miscWithout, rangeOf, reconcileSpacing, withComment, withSpaceAfter, withSpeltText, wordsOf,
} from "./sentence.js";
import {withRenumberedSuggestion} from "./suggestions.js";

// No word has an id this high, so new rows take ids from here until the sentence is renumbered.
const FIRST_SPARE_ID = 1_000_000;

// These are names of items in MISC.
const SPACE_AFTER_ITEMS = ["SpaceAfter", "SpacesAfter"];
const SPELLING_ITEMS = ["TokenRange", "Verbatim"];  // They no longer hold once a word is split or joined.
const TOKEN_ITEMS = ["SpacesBefore", ...SPACE_AFTER_ITEMS, ...SPELLING_ITEMS];  // They belong to a token, not a word.

// The keys of the comments that a sentence can have only once.
const SINGLE_COMMENT = /^(sent_id|parallel_id|text|checked|parsed|newpar\b.*|global\.columns)$/;

// Returns a map from the present id of each word and empty node to its id when words are counted from `start` + 1.
function newIdsOf(rows, start) {
  const ids = new Map([["0", "0"]]);
  let word = start;
  let emptyNode = 0;
  for (const row of rows) {
    if (isWord(row)) {
      word += 1;
      emptyNode = 0;
      ids.set(row.id, String(word));
    } else if (!isRange(row) && isEmptyNode(row)) {
      emptyNode += 1;
      ids.set(row.id, `${word}.${emptyNode}`);
    }
  }
  return ids;
}

// Numbers the rows from `start` + 1. Heads and ranges follow, and a head that is not among the rows is lost.
// `merged` maps the id of a word that was removed to the id of the word that takes over its dependents.
function renumber(rows, {merged = {}, start = 0} = {}) {
  const ids = newIdsOf(rows, start);
  const newId = (id) => ids.get(merged[id] ?? id);
  return rows.map((row) => {
    const id = row.id.split("-").map(newId).join("-");
    const moved = {...withRenumberedSuggestion(row, newId), id, head: newId(row.head) ?? "_"};
    if (moved.fixed && moved.head === "_") moved.fixed = false;
    if (!hasEnhancedArcs(row)) return moved;
    return withEnhancedArcs(moved, enhancedArcsOf(row).map(([head, label]) => [newId(head), label]));
  });
}

// Returns the lemma for a word whose form changes. One that only repeats the form follows it, and any other stays.
function lemmaFor(word, form) {
  if (word.lemma === "_") return "_";
  if (word.lemma === word.form) return form;
  return word.lemma === word.form.toLowerCase() ? form.toLowerCase() : word.lemma;
}

// Returns a row for each of these forms. The first keeps the word's annotation, and the others depend on it.
function partsOf(word, forms) {
  return forms.map((form, index) => {
    if (index === 0) return {...word, form, lemma: lemmaFor(word, form)};
    return newRow({id: String(FIRST_SPARE_ID + index), form, head: word.id, deprel: "dep"});
  });
}

// Returns the parts as tokens that spell the word. A space follows a part only if the word had one there.
function asTokens(word, parts) {
  const misspelt = `Those words do not spell “${word.form}”. Use “Split within one token” for a contraction.`;
  const tokens = [];
  let rest = collapseSpaces(word.form).normalize("NFC");
  for (const [index, part] of parts.entries()) {
    if (!rest.startsWith(part.form)) throw new Error(misspelt);
    const afterPart = rest.slice(part.form.length);
    rest = afterPart.trimStart();
    if (index === parts.length - 1) {
      tokens.push({...part, misc: joinItems(miscWith(word, SPACE_AFTER_ITEMS))});
    } else {
      const items = index === 0 ? miscWithout(word, [...SPACE_AFTER_ITEMS, ...SPELLING_ITEMS]) : [];
      tokens.push(withSpaceAfter({...part, misc: joinItems(items)}, rest !== afterPart));
    }
  }
  if (rest) throw new Error(misspelt);
  return tokens;
}

// Returns a multiword token with the word's form, followed by the parts.
function asMultiwordToken(word, [first, ...others]) {
  if (/\s/.test(word.form)) throw new Error("A multiword token cannot hold a space.");
  const id = `${word.id}-${others.at(-1).id}`;
  const range = newRow({id, form: word.form, misc: joinItems(miscWith(word, TOKEN_ITEMS))});
  return [range, {...first, misc: joinItems(miscWithout(word, TOKEN_ITEMS))}, ...others];
}

// Splits a word into those that `typed` has, with spaces between them.
// With `withinToken` they make one multiword token, and so need not spell the word.
export function splitWord(original, id, typed, withinToken) {
  const sentence = reconcileSpacing(original);
  const word = wordsOf(sentence)[id - 1];
  const range = rangeOf(sentence.rows, word);
  const forms = collapseSpaces(typed).normalize("NFC").split(" ");
  if (forms.length < 2) throw new Error("Put a space where the word is to be split.");
  if (forms.some((form) => /^\p{M}/u.test(form))) throw new Error("An accent cannot be split from its letter.");

  let parts = partsOf(word, forms);
  if (!range) parts = withinToken ? asMultiwordToken(word, parts) : asTokens(word, parts);
  const rows = sentence.rows.flatMap((row) => {
    if (row === word) return parts;
    const endsAtWord = row === range && endsOf(range).last === Number(id);
    return endsAtWord ? {...range, id: `${endsOf(range).first}-${parts.at(-1).id}`} : row;
  });
  return reconcileSpacing(withCorrectedRows(sentence, renumber(rows)));
}

// Returns the items without those whose names came earlier.
function firstOfEachName(items) {
  const names = items.map(itemName);
  return items.filter((item, index) => names.indexOf(itemName(item)) === index);
}

// Joins a word with the next. The result has the annotation of the one that the other depends on, or else of the first.
export function joinWords(original, id) {
  const sentence = reconcileSpacing(original);
  const words = wordsOf(sentence);
  const [first, second] = words.slice(id - 1);
  if (!second) throw new Error("This is the sentence's last word.");
  const range = rangeOf(sentence.rows, first);
  const secondRange = rangeOf(sentence.rows, second);
  if (range !== secondRange) throw new Error(`Join the words of the token “${(range ?? secondRange).form}” first.`);

  const gap = !range && hasSpaceAfter(first) ? " " : "";
  let form = first.form + gap + second.form;
  let rows = sentence.rows.filter((row) => row !== second);
  const misc = [
    ...miscWithout(first, [...SPACE_AFTER_ITEMS, ...SPELLING_ITEMS]),
    ...miscWithout(second, SPELLING_ITEMS),
  ];
  if (range?.id === `${first.id}-${second.id}`) {  // The two are a whole multiword token, which becomes a plain word.
    form = range.form;
    rows = rows.filter((row) => row !== range);
    misc.push(...itemsOf(range.misc));
  }

  const main = ancestorsOf(words, first).includes(second) ? second : first;
  const word = {
    ...main,
    id,
    form,
    head: [first.id, second.id].includes(main.head) ? "_" : main.head,
    lemma: lemmaFor(main, form),
    misc: joinItems(firstOfEachName(misc)),
  };
  rows = rows.map((row) => (row === first ? word : row));
  return reconcileSpacing(withCorrectedRows(sentence, renumber(rows, {merged: {[second.id]: id}})));
}

// Moving the end of a sentence corrects none of its arcs, so guesses must stay guesses. While the words are renumbered,
// each carries the flag `isGuess`. An arc that the cut makes up gets that flag too.
function withGuessesFlagged(sentence) {
  const guessed = new Set(guessedIds(sentence));
  return {...sentence, rows: sentence.rows.map((row) => ({...row, isGuess: guessed.has(row.id)}))};
}

// Returns the sentence with these rows, and with a signature in place of their flags `isGuess`.
function signFromFlags(sentence, flaggedRows) {
  const guessed = flaggedRows.filter((row) => row.isGuess).map((row) => row.id);
  const rows = flaggedRows.map(({isGuess, ...row}) => row);
  return withGuesses({...sentence, rows}, guessed);
}

// Returns some of a sentence's rows as a tree of their own. Of the words whose heads are not among those rows, the one
// that was highest becomes the root, and the others depend on it. `words` are those of the whole sentence.
function asOwnTree(rows, words, scheme) {
  const isPunctuation = (word) => word.upos === "PUNCT" && word.head !== "0";
  const depthOf = (word) => ancestorsOf(words, word).length;
  const ids = new Set(rows.map((row) => row.id));
  const loose = rows.filter((row) => row.head !== "_" && !ids.has(row.head));
  loose.sort((first, second) => isPunctuation(first) - isPunctuation(second) || depthOf(first) - depthOf(second));
  const [root] = loose;

  return renumber(rows.map((row) => {
    if (!loose.includes(row) || row.head === "0") return row;
    if (row === root) return {...withHead(row, "0", scheme), fixed: false};
    return {...withHead(row, root.id, scheme), fixed: false, isGuess: true};
  }));
}

// Returns two sentences. The second starts with the word that has this `id`, and its `sent_id` is `name`.
export function splitSentence(original, id, name, scheme) {
  const sentence = reconcileSpacing(withGuessesFlagged(original));
  const words = wordsOf(sentence);
  const word = words[id - 1];
  const range = rangeOf(sentence.rows, word);
  if (id === "1") throw new Error("The sentence already starts with this word.");
  if (range && endsOf(range).first < Number(id)) {
    throw new Error(`A sentence cannot start inside the token “${range.form}”.`);
  }

  const cut = sentence.rows.indexOf(range ?? word);
  const first = {...sentence, rows: sentence.rows.slice(0, cut)};
  const second = {...sentence, rows: sentence.rows.slice(cut), comments: sentence.comments.filter(isSyntheticWarning)};
  const halves = [first, withComment(second, "sent_id", name)];
  return halves.map((half) => signFromFlags(withSpeltText(half), asOwnTree(half.rows, words, scheme)));
}

// Joins two sentences. The second's root depends on the first's. Its comments stay, unless they would be repeats.
export function joinSentences(first, second) {
  if (!second) throw new Error("This is the last sentence.");
  const startsDocument = second.comments.some((line) => /^#\s*newdoc\b/.test(line));
  const startsParagraph = second.comments.some((line) => /^#\s*newpar\b/.test(line));
  if (startsDocument) throw new Error("The next sentence starts another document.");
  if (String(first.columns) !== String(second.columns)) throw new Error("The next sentence has other columns.");

  const root = wordsOf(first).find((word) => word.head === "0");
  const front = reconcileSpacing(withGuessesFlagged(first));
  const back = reconcileSpacing(withGuessesFlagged(second));
  const added = renumber(back.rows, {start: FIRST_SPARE_ID}).map((row) => {
    if (!root || row.head !== "0") return row;
    return {...withBasicArc(row, root.id, "parataxis"), fixed: false, isGuess: true};
  });
  if (startsParagraph) added[0] = {...added[0], misc: joinItems([...itemsOf(added[0].misc), "NewPar=Yes"])};

  const isRepeat = (line) =>
    SINGLE_COMMENT.test(commentKey(line)) || (isSyntheticWarning(line) && front.comments.includes(line));
  const comments = [...front.comments, ...second.comments.filter((line) => !isRepeat(line))];
  const whole = {...front, comments, enhanced: first.enhanced || second.enhanced};
  return withSpeltText(signFromFlags(whole, renumber([...front.rows, ...added])));
}
