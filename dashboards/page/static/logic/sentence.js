// A sentence's words, tokens, comments and text. Nothing here or in the other logic changes its arguments.

export const isRange = (row) => row.id.includes("-");
export const isEmptyNode = (row) => row.id.includes(".");
export const isWord = (row) => !isRange(row) && !isEmptyNode(row);
export const wordsOf = (sentence) => sentence.rows.filter(isWord);
export const endsOf = (range) => range.id.split("-").map(Number);
export const tidy = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

// The multiword token that holds a word, if one does.
export function rangeOf(rows, word) {
  return rows.find((row) => isRange(row) && endsOf(row)[0] <= +word.id && +word.id <= endsOf(row)[1]);
}

// The rows that spell the text.
export function tokensOf(rows) {
  let covered = 0;
  return rows.filter((row) => {
    if (isRange(row)) covered = endsOf(row)[1];
    return isRange(row) || (isWord(row) && +row.id > covered);
  });
}

// A word's head, that one's head, and so on, until the root or a word that is met again.
export function ancestorsOf(words, word) {
  const found = new Set();
  for (let head = words[word.head - 1]; head && !found.has(head); head = words[head.head - 1]) found.add(head);
  return [...found];
}

export const keyOf = (line) => line.slice(1).split("=", 1)[0].trim();

export function commentOf(sentence, key) {
  return sentence.comments.find((line) => keyOf(line) === key)?.replace(/^[^=]*=?/, "").trim();
}

// The comment keeps its place if it has one, and there is then no other with its key.
export function withComment(sentence, key, value) {
  const place = sentence.comments.findIndex((line) => keyOf(line) === key);
  const comments = sentence.comments.filter((line) => keyOf(line) !== key);
  comments.splice(place < 0 ? comments.length : place, 0, `# ${key} = ${value}`);
  return {...sentence, comments};
}

export function withoutComment(sentence, key) {
  return {...sentence, comments: sentence.comments.filter((line) => keyOf(line) !== key)};
}

export const isChecked = (sentence) => commentOf(sentence, "checked") === "yes";

// Of FEATS or MISC.
export const itemsOf = (cell) => (cell === "_" ? [] : cell.split("|"));
export const joined = (items) => items.join("|") || "_";
export const nameOf = (item) => item.split("=", 1)[0];
export const miscWith = (row, names) => itemsOf(row.misc).filter((item) => names.includes(nameOf(item)));
export const miscWithout = (row, names) => itemsOf(row.misc).filter((item) => !names.includes(nameOf(item)));

export const isGlued = (row) => itemsOf(row.misc).includes("SpaceAfter=No");

export function glued(row, wanted) {
  if (isGlued(row) === wanted) return row;
  const others = miscWithout(row, ["SpaceAfter", "SpacesAfter"]);
  return {...row, misc: joined(wanted ? [...others, "SpaceAfter=No"] : others)};
}

const spelt = (rows) => tokensOf(rows).map((row) => row.form + (isGlued(row) ? "" : " ")).join("").trimEnd();
export const textOf = (sentence) => commentOf(sentence, "text") || spelt(sentence.rows);
export const withSpeltText = (sentence) => withComment(sentence, "text", spelt(sentence.rows));

// Makes the text and SpaceAfter agree. The text decides if the tokens spell it, and otherwise it is rewritten.
export function spaced(sentence) {
  const text = commentOf(sentence, "text") ?? "", mended = new Map();
  let rest = text;
  for (const token of tokensOf(sentence.rows)) {
    if (!rest.startsWith(token.form)) return withSpeltText(sentence);
    const after = rest.slice(token.form.length);
    rest = after.trimStart();
    if (rest) mended.set(token, glued(token, rest === after));
  }
  if (rest) return withSpeltText(sentence);
  return withComment({...sentence, rows: sentence.rows.map((row) => mended.get(row) ?? row)}, "text", text);
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

// By most of its words, so that a Latin name at the start does not turn a sentence round.
export function isRightToLeft(words) {
  const lettered = words.filter((word) => /\p{L}/u.test(word.form));
  return 2 * lettered.filter((word) => RIGHT_TO_LEFT.test(word.form)).length > lettered.length;
}
