// Reads and writes CoNLL-U, CoNLL-U Plus and CoNLL-X, as arcsweep/conllu.py does.
//
// A sentence is {comments, rows, columns}. A row is a word, a range or an empty node, with a string for each standard
// column under its name in lower case. The file's own columns are in the map `own`.

export const STANDARD = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"];
const DECLARATION = /^#\s*global\.columns\s*=(.*)/;
const BLANK = Object.fromEntries(STANDARD.map((name) => [name.toLowerCase(), "_"]));

export const newRow = (values) => ({...BLANK, ...values});
export const cellOf = (row, name) => (STANDARD.includes(name) ? row[name.toLowerCase()] : row.own?.get(name)) ?? "_";

export function looksLikeConllu(text) {
  return /^\ufeff?(#\s*global\.columns\s*=|1(-\d+)?(\t[^\t\n]*){9})/m.test(text.slice(0, 100_000));
}

function declared(line) {
  const names = DECLARATION.exec(line)?.[1].trim().split(/\s+/);
  return names?.map((name) => (STANDARD.includes(name.toUpperCase()) ? name.toUpperCase() : name));
}

function readRow(line, columns, id) {
  const cells = line.includes("\t") || !/^\d/.test(line) ? line.split("\t") : line.trim().split(/ +/);
  if (cells.length < columns.length || cells.slice(columns.length).join("").trim()) {
    throw new Error(`expected ${columns.length} columns separated by tabs, found ${cells.length}.`);
  }
  if (!cells[columns.indexOf("FORM")]) throw new Error("the FORM column is empty. Write the word there, or _.");
  const row = newRow({id});
  columns.forEach((name, place) => {
    const mayBeSpaces = name === "FORM" || name === "LEMMA";
    const cell = cells[place].replace(/^ +| +$/g, "") || (mayBeSpaces && cells[place]) || "_";
    if (STANDARD.includes(name)) row[name.toLowerCase()] = cell;
    else (row.own ??= new Map()).set(name, cell);
  });
  return row;
}

// Comments with no sentence go to the next one. Those after the last are the `tail`. Errors name `source`.
export function read(text, source) {
  const sentences = [];
  let columns = STANDARD, comments = [], open = null, count = 0;

  function take(line) {
    if (!line.trim()) {
      open?.comments.push(...comments.splice(0));
      open = null;
    } else if (line[0] === "#" && (columns[0] === "ID" || line.split("\t").length !== Math.max(columns.length, 2))) {
      columns = declared(line) ?? columns;
      if (!columns.includes("FORM") || new Set(columns).size < columns.length) {
        throw new Error("global.columns must name FORM, and no column twice.");
      }
      comments.push(line);
    } else {
      const row = readRow(line, columns, String(open ? count + 1 : 1));
      if (!open || (count && /^(1$|1-|0\.)/.test(row.id))) {
        sentences.push(open = {comments: [], rows: [], columns});
        count = 0;
      }
      if (row.id === String(count + 1)) count += 1;
      else if (!/^\d+[-.]\d+$/.test(row.id)) throw new Error(`expected ID ${count + 1}, found ${row.id.slice(0, 20)}.`);
      open.comments.push(...comments.splice(0));
      open.rows.push(row);
    }
  }

  text.split(/\r\n|\r|\n/).forEach((line, index) => {
    try {
      take(line.replace(/^\ufeff+/, ""));
    } catch (error) {
      throw new Error(`${source}, line ${index + 1}: ${error.message}`);
    }
  });
  return {sentences, tail: comments};
}

// The standard columns that a sentence has filled, but that its file does not have.
function lacking({rows, columns}) {
  const needs = (row, name) => (name === "ID" ? /\D/.test(row.id) : cellOf(row, name) !== "_");
  return STANDARD.filter((name) => !columns.includes(name) && rows.some((row) => needs(row, name)));
}

export function write(sentences, tail = []) {
  const added = [...new Set(sentences.flatMap(lacking))];
  const widened = (columns) => [...new Set([...columns, ...added])];
  const declaration = (columns) => `# global.columns = ${widened(columns).join(" ")}`;
  const blocks = sentences.map(({comments, rows, columns}, index) => {
    const lines = comments.map((line) => (added.length && declared(line) ? declaration(declared(line)) : line));
    const before = sentences[index - 1]?.columns ?? STANDARD, names = widened(columns);
    if (String(before) !== String(columns) && !comments.some(declared)) lines.unshift(declaration(columns));
    return [...lines, ...rows.map((row) => names.map((name) => cellOf(row, name)).join("\t"))];
  });
  return [...blocks, tail].filter((lines) => lines.length).map((lines) => `${lines.join("\n")}\n\n`).join("");
}
