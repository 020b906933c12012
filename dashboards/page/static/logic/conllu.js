// Reads and writes CoNLL-U, CoNLL-U Plus and CoNLL-X, as the library's `arcsweep.conllu` does.
//
// A sentence is {comments, rows, columns}. A row is a word, a range or an empty node, with a string for each standard
// column under its name in lower case. The cells of a file's own columns are in the row's map `own`.

export const STANDARD_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"];
const DECLARATION = /^#\s*global\.columns\s*=(.*)/;
const BLANK_ROW = Object.fromEntries(STANDARD_COLUMNS.map((name) => [name.toLowerCase(), "_"]));

export const isStandard = (name) => STANDARD_COLUMNS.includes(name);
export const newRow = (values) => ({...BLANK_ROW, ...values});

export function cellOf(row, name) {
  const cell = isStandard(name) ? row[name.toLowerCase()] : row.own?.get(name);
  return cell ?? "_";
}

// Returns whether a line near the start declares columns, or is a first word with ten columns.
export function looksLikeConllu(text) {
  return /^\ufeff?(#\s*global\.columns\s*=|1(-\d+)?(\t[^\t\n]*){9})/m.test(text.slice(0, 100_000));
}

// Returns the columns that a comment `# global.columns = …` names, or undefined for any other line.
function declaredColumns(line) {
  const names = DECLARATION.exec(line)?.[1].trim().split(/\s+/);
  return names?.map((name) => (isStandard(name.toUpperCase()) ? name.toUpperCase() : name));
}

// Returns a cell without the spaces round it. Only a form or a lemma may be nothing but spaces.
function trimCell(cell, column) {
  const trimmed = cell.replace(/^ +| +$/g, "");
  if (trimmed) return trimmed;
  return cell && (column === "FORM" || column === "LEMMA") ? cell : "_";
}

// `defaultId` is the row's id if the file has no column ID.
function readRow(line, columns, defaultId) {
  const isSpaceSeparated = !line.includes("\t") && /^\d/.test(line);
  const cells = isSpaceSeparated ? line.trim().split(/ +/) : line.split("\t");
  const surplus = cells.slice(columns.length).join("").trim();
  if (cells.length < columns.length || surplus) {
    throw new Error(`expected ${columns.length} columns separated by tabs, found ${cells.length}.`);
  }
  if (!cells[columns.indexOf("FORM")]) throw new Error("the FORM column is empty. Write the word there, or _.");

  const row = newRow({id: defaultId});
  for (const [index, column] of columns.entries()) {
    const cell = trimCell(cells[index], column);
    if (isStandard(column)) {
      row[column.toLowerCase()] = cell;
    } else {
      row.own ??= new Map();
      row.own.set(column, cell);
    }
  }
  return row;
}

// Gathers lines into sentences.
class LineReader {
  sentences = [];
  comments = [];  // The comments that no sentence has taken yet.
  #columns = STANDARD_COLUMNS;
  #sentence = null;  // The sentence that is being read. It is null after a blank line.
  #wordCount = 0;  // The number of words in that sentence so far.

  take(line) {
    if (!line.trim()) this.#endSentence();
    else if (this.#isComment(line)) this.#takeComment(line);
    else this.#takeRow(line);
  }

  // If the first column is not ID, a row can start with # too. It is then told by its number of cells.
  #isComment(line) {
    if (!line.startsWith("#")) return false;
    return this.#columns[0] === "ID" || line.split("\t").length !== Math.max(this.#columns.length, 2);
  }

  #endSentence() {
    this.#sentence?.comments.push(...this.comments.splice(0));
    this.#sentence = null;
  }

  #takeComment(line) {
    this.#columns = declaredColumns(line) ?? this.#columns;
    if (!this.#columns.includes("FORM") || new Set(this.#columns).size < this.#columns.length) {
      throw new Error("global.columns must name FORM, and no column twice.");
    }
    this.comments.push(line);
  }

  #takeRow(line) {
    const row = readRow(line, this.#columns, String(this.#sentence ? this.#wordCount + 1 : 1));
    // An id that starts again begins a sentence, even with no blank line before it.
    const startsAgain = this.#wordCount > 0 && /^(1$|1-|0\.)/.test(row.id);
    if (!this.#sentence || startsAgain) {
      this.#sentence = {comments: [], rows: [], columns: this.#columns};
      this.sentences.push(this.#sentence);
      this.#wordCount = 0;
    }
    const expectedId = String(this.#wordCount + 1);
    const isRangeOrEmptyNode = /^\d+[-.]\d+$/.test(row.id);
    if (row.id === expectedId) this.#wordCount += 1;
    else if (!isRangeOrEmptyNode) throw new Error(`expected ID ${expectedId}, found ${row.id.slice(0, 20)}.`);
    this.#sentence.comments.push(...this.comments.splice(0));
    this.#sentence.rows.push(row);
  }
}

// Returns a text's `sentences`, and the comments after the last of them as the `tail`.
// Any other comments that have no sentence go to the next one. An error names `source` and the line.
export function read(text, source) {
  const reader = new LineReader();
  for (const [index, line] of text.split(/\r\n|\r|\n/).entries()) {
    try {
      reader.take(line.replace(/^\ufeff+/, ""));
    } catch (error) {
      throw new Error(`${source}, line ${index + 1}: ${error.message}`);
    }
  }
  return {sentences: reader.sentences, tail: reader.comments};
}

// Returns the standard columns that a sentence has filled, but that its file does not have.
function missingColumns({rows, columns}) {
  // The column ID is needed only for ranges and empty nodes.
  const needs = (row, name) => (name === "ID" ? /\D/.test(row.id) : cellOf(row, name) !== "_");
  return STANDARD_COLUMNS.filter((name) => !columns.includes(name) && rows.some((row) => needs(row, name)));
}

// Returns sentences as text. Any standard column that a sentence needs is added to the columns of them all.
export function write(sentences, tail = []) {
  const added = [...new Set(sentences.flatMap(missingColumns))];
  const widen = (columns) => [...new Set([...columns, ...added])];
  const declare = (columns) => `# global.columns = ${widen(columns).join(" ")}`;

  const blocks = sentences.map(({comments, rows, columns}, index) => {
    const lines = comments.map((line) => {
      const declared = declaredColumns(line);
      return declared && added.length ? declare(declared) : line;
    });
    const previousColumns = sentences[index - 1]?.columns ?? STANDARD_COLUMNS;
    if (String(columns) !== String(previousColumns) && !comments.some(declaredColumns)) lines.unshift(declare(columns));
    const names = widen(columns);
    for (const row of rows) lines.push(names.map((name) => cellOf(row, name)).join("\t"));
    return lines;
  });
  if (tail.length) blocks.push(tail);
  return blocks.map((lines) => `${lines.join("\n")}\n\n`).join("");
}
