// A sentence's words, tokens, comments and text. No function here or elsewhere in `logic/` changes its arguments.

export const isRange = (row) => row.id.includes("-");
export const isEmptyNode = (row) => row.id.includes(".");
export const isWord = (row) => !isRange(row) && !isEmptyNode(row);
export const wordsOf = (sentence) => sentence.rows.filter(isWord);

// Returns the text on one line, with single spaces and no control characters.
export const collapseSpaces = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();

// Returns the numbers of the `first` and the `last` word of a multiword token.
export function endsOf(range) {
  const [first, last] = range.id.split("-").map(Number);
  return {first, last};
}

// Returns the multiword token that holds a word, if one does.
export function rangeOf(rows, word) {
  const number = Number(word.id);
  return rows.find((row) => isRange(row) && endsOf(row).first <= number && number <= endsOf(row).last);
}

// Returns the rows that spell the text: the multiword tokens, and the words outside them.
export function tokensOf(rows) {
  const tokens = [];
  let lastCovered = 0;
  for (const row of rows) {
    if (isRange(row)) {
      tokens.push(row);
      lastCovered = endsOf(row).last;
    } else if (isWord(row) && Number(row.id) > lastCovered) {
      tokens.push(row);
    }
  }
  return tokens;
}

// Returns a word's head, that word's head, and so on, until the root or a word that is met again.
export function ancestorsOf(words, word) {
  const ancestors = new Set();
  let head = words[word.head - 1];
  while (head && !ancestors.has(head)) {
    ancestors.add(head);
    head = words[head.head - 1];
  }
  return [...ancestors];
}

export const isInCycle = (words, word) => ancestorsOf(words, word).includes(word);

// Returns the key of a comment such as `# key = value`.
export const commentKey = (line) => line.slice(1).split("=", 1)[0].trim();

// Returns the value of the comment with this key, or undefined if there is none.
export function commentOf(sentence, key) {
  const comment = sentence.comments.find((line) => commentKey(line) === key);
  return comment?.replace(/^[^=]*=?/, "").trim();
}

// Sets a comment. It takes the place of the first that has its key, and any others with that key are removed.
export function withComment(sentence, key, value) {
  const place = sentence.comments.findIndex((line) => commentKey(line) === key);
  const {comments} = withoutComment(sentence, key);
  comments.splice(place < 0 ? comments.length : place, 0, `# ${key} = ${value}`);
  return {...sentence, comments};
}

export function withoutComment(sentence, key) {
  return {...sentence, comments: sentence.comments.filter((line) => commentKey(line) !== key)};
}

export const isChecked = (sentence) => commentOf(sentence, "checked") === "yes";

// A cell of FEATS, DEPS or MISC is a list of items, such as `Case=Nom|Number=Sing`.
export const itemsOf = (cell) => (cell === "_" ? [] : cell.split("|"));
export const joinItems = (items) => items.join("|") || "_";
export const itemName = (item) => item.split("=", 1)[0];

// These return the items of a row's MISC that have one of these names, or that have none of them.
export const miscWith = (row, names) => itemsOf(row.misc).filter((item) => names.includes(itemName(item)));
export const miscWithout = (row, names) => itemsOf(row.misc).filter((item) => !names.includes(itemName(item)));

export const hasSpaceAfter = (row) => !itemsOf(row.misc).includes("SpaceAfter=No");

// Returns the row with a MISC that says whether a space follows it.
export function withSpaceAfter(row, hasSpace) {
  if (hasSpaceAfter(row) === hasSpace) return row;
  const items = miscWithout(row, ["SpaceAfter", "SpacesAfter"]);
  if (!hasSpace) items.push("SpaceAfter=No");
  return {...row, misc: joinItems(items)};
}

// Returns the text that these rows' tokens spell.
function spell(rows) {
  const pieces = tokensOf(rows).map((token) => (hasSpaceAfter(token) ? `${token.form} ` : token.form));
  return pieces.join("").trimEnd();
}

export const textOf = (sentence) => commentOf(sentence, "text") || spell(sentence.rows);
export const withSpeltText = (sentence) => withComment(sentence, "text", spell(sentence.rows));

// Makes the comment `text` and SpaceAfter agree. The text decides if the tokens spell it. Otherwise it is rewritten.
export function reconcileSpacing(sentence) {
  const text = commentOf(sentence, "text") ?? "";
  const respaced = new Map();
  let rest = text;
  for (const token of tokensOf(sentence.rows)) {
    if (!rest.startsWith(token.form)) return withSpeltText(sentence);
    const afterToken = rest.slice(token.form.length);
    rest = afterToken.trimStart();
    if (rest) respaced.set(token, withSpaceAfter(token, rest !== afterToken));
  }
  if (rest) return withSpeltText(sentence);
  const rows = sentence.rows.map((row) => respaced.get(row) ?? row);
  return withComment({...sentence, rows}, "text", text);
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

// Punctuation has no direction of its own.
export const takesSentencesDirection = (word) => !/[\p{L}\p{N}]/u.test(word.form);

// The majority of the words decides, so that a Latin name at the start does not turn a sentence round.
export function isRightToLeft(words) {
  const withLetters = words.filter((word) => /\p{L}/u.test(word.form));
  const rightToLeft = withLetters.filter((word) => RIGHT_TO_LEFT.test(word.form));
  return 2 * rightToLeft.length > withLetters.length;
}
