// Trees as LaTeX, and requests as shell commands. In both, users' text is only ever text.

import {levelsOf} from "./layout.js";
import {isRightToLeft, tidy} from "./sentence.js";

// In `deptext`, \& parts the columns, so an ampersand is written by its code.
const LATEX = {
  "&": "\\symbol{38}", "\\": "\\textbackslash{}", "^": "\\textasciicircum{}", "~": "\\textasciitilde{}",
  "<": "\\textless{}", ">": "\\textgreater{}", "|": "\\textbar{}", "`": "\\textasciigrave{}", "-": "-{}",
};

// The braces stop TikZ from reading an opening [ as its options.
const latex = (text) => `{${tidy(text).replace(/[&\\^~<>|`#$%_{}]|-(?=-)/g, (mark) => LATEX[mark] ?? `\\${mark}`)}}`;

export function tikzOf(words) {
  const isMirrored = isRightToLeft(words), column = (id) => (isMirrored ? words.length + 1 - id : id);
  const row = (name) => (isMirrored ? words.toReversed() : words).map((word) => latex(word[name])).join(" \\& ");
  const {levels, top} = levelsOf(words);
  const arcs = words.filter((word, index) => word.head === "0" || levels.has(index)).map((word) => {
    const height = `[edge height=${3 * (levels.get(word.id - 1) ?? top + 1)}ex]`;
    const command = word.head === "0" ? `\\deproot${height}` : `\\depedge${height}{${column(word.head)}}`;
    return `  ${command}{${column(word.id)}}${latex(word.deprel)}`;
  });
  const text = ["  \\begin{deptext}[column sep=1.2em]", `    ${row("form")} \\\\`, `    ${row("upos")} \\\\`];
  return ["\\begin{dependency}", ...text, "  \\end{deptext}", ...arcs, "\\end{dependency}\n"].join("\n");
}

// The body is one line of a quoted here-document, which a shell passes on as it is, however long it is.
export function curlOf(url, body, needsToken) {
  const escaped = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const json = JSON.stringify(body).replace(/[\x7f-\x9f\u2028\u2029]/g, escaped);
  const header = needsToken ? ' -H "Authorization: Bearer $ARCSWEEP_TOKEN"' : "";
  return `curl '${url.replaceAll("'", "%27")}'${header} --data-binary @- <<'JSON'\n${json}\nJSON\n`;
}
