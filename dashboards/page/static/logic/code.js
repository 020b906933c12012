// Trees as LaTeX, and requests as shell commands. In both, users' text is only ever text.

import {levelsOf} from "./layout.js";
import {collapseSpaces, isRightToLeft} from "./sentence.js";

const LATEX_SPECIALS = /[&\\^~<>|`#$%_{}]|-(?=-)/g;
// A special character that is not listed here gets a backslash before it.
const LATEX_ESCAPES = {
  "&": "\\symbol{38}",  // In `deptext`, \& parts the columns.
  "\\": "\\textbackslash{}",
  "^": "\\textasciicircum{}",
  "~": "\\textasciitilde{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "`": "\\textasciigrave{}",
  "-": "-{}",
};

const BRACKET_PAIRS = ["()", "[]", "{}", "<>", "«»", "‹›"];
const OPPOSITE_BRACKETS = new Map(BRACKET_PAIRS.flatMap(([opening, closing]) => [[opening, closing], [closing, opening]]));

// TeX sets each word from left to right, so a mirrored tree's brackets must be turned round here.
function withMirroredBrackets(word) {
  if (!/^[\p{P}<>]+$/u.test(word.form)) return word;
  const characters = [...word.form].reverse().map((character) => OPPOSITE_BRACKETS.get(character) ?? character);
  return {...word, form: characters.join("")};
}

// The braces round the result stop TikZ from reading an opening [ as its options.
function escapeLatex(text) {
  const escaped = collapseSpaces(text).replace(LATEX_SPECIALS, (special) => LATEX_ESCAPES[special] ?? `\\${special}`);
  return `{${escaped}}`;
}

// Returns a tree as an environment of the package tikz-dependency.
export function tikzOf(words) {
  const isMirrored = isRightToLeft(words);
  const leftToRight = isMirrored ? words.toReversed().map(withMirroredBrackets) : words;
  const columnOf = (id) => (isMirrored ? words.length + 1 - id : id);
  const rowOf = (column) => leftToRight.map((word) => escapeLatex(word[column])).join(" \\& ");

  const {levels, top} = levelsOf(words);
  const arcs = words.filter((word, index) => word.head === "0" || levels.has(index)).map((word) => {
    const level = levels.get(word.id - 1) ?? top + 1;
    const options = `[edge height=${3 * level}ex]`;
    const command = word.head === "0" ? `\\deproot${options}` : `\\depedge${options}{${columnOf(word.head)}}`;
    return `  ${command}{${columnOf(word.id)}}${escapeLatex(word.deprel)}`;
  });
  return [
    "\\begin{dependency}",
    "  \\begin{deptext}[column sep=1.2em]",
    `    ${rowOf("form")} \\\\`,
    `    ${rowOf("upos")} \\\\`,
    "  \\end{deptext}",
    ...arcs,
    "\\end{dependency}\n",
  ].join("\n");
}

const unicodeEscape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

// Returns a curl command. Its body is one line of a quoted here-document, which a shell passes on whole and unchanged.
export function curlOf(url, body, needsToken) {
  // JSON leaves these control characters and line separators unescaped.
  const json = JSON.stringify(body).replace(/[\x7f-\x9f\u2028\u2029]/g, unicodeEscape);
  const header = needsToken ? ' -H "Authorization: Bearer $ARCSWEEP_TOKEN"' : "";
  return `curl '${url.replaceAll("'", "%27")}'${header} --data-binary @- <<'JSON'\n${json}\nJSON\n`;
}
