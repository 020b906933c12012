// Draws one sentence of a /v1/parse reply as SVG. Users' words only ever become text nodes.

const LEVEL = 26, WORD_HEIGHT = 50, MIN_COLUMN = 72, PADDING = 18, UNSURE_BELOW = 0.7;
const ruler = document.createElement("canvas").getContext("2d");

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

function widthOf(text, size) {
  ruler.font = `${size}px system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// Each arc runs one level above the shorter arcs that it overlaps. The root's arrow starts above them all.
function levelsOf(words) {
  const span = (word) => Math.abs(word.head - word.id);
  const tallest = words.map(() => 0), levels = new Map();
  for (const word of words.filter((word) => word.head).sort((a, b) => span(a) - span(b))) {
    const from = Math.min(word.head, word.id), to = from + span(word);
    levels.set(word, 1 + Math.max(...tallest.slice(from, to)));
    tallest.fill(levels.get(word), from, to);
  }
  return {levels, top: 1 + Math.max(...tallest)};
}

export function differs(word, other) {
  return word.head !== other.head || word.deprel !== other.deprel;
}

// `others` is another analysis of the same words, against which arcs are marked.
export function drawTree(words, others, onWord) {
  const {levels, top} = levelsOf(words), base = top * LEVEL + 14;
  const labelWidth = Math.max(MIN_COLUMN, ...words.map((word) => widthOf(word.deprel, 12) + PADDING));
  let width = 0;
  const centres = words.map((word) => {
    const column = Math.max(labelWidth, widthOf(word.form, 16) + PADDING);
    width += column;
    return width - column / 2;
  });

  const arcs = words.map((word, index) => {
    const end = centres[index], y = base - LEVEL * (levels.get(word) ?? top);
    const side = Math.sign(word.id - word.head), start = word.head ? centres[word.head - 1] + 7 * side : end;
    const path = word.head
      ? `M${start},${base} V${y + 9} q0,-9 ${9 * side},-9 H${end - 9 * side} q${9 * side},0 ${9 * side},9 V${base - 5}`
      : `M${end},${y} V${base - 5}`;
    const classes = ["arc", differs(word, others[index]) && "differs", word.confidence < UNSURE_BELOW && "unsure"];
    const head = word.head ? words[word.head - 1].form : "the root";
    return shape("g", {class: classes.filter(Boolean).join(" ")},
      shape("title", {}, `${word.form} ← ${head}: ${word.deprel}, ${Math.round(100 * word.confidence)}% sure`),
      shape("path", {class: "line", d: path}),
      shape("path", {class: "tip", d: `M${end},${base + 1} l-4,-8 h8 z`}),
      shape("text", {x: (start + end) / 2, y: y + 4}, word.deprel));
  });

  const boxes = words.map((word, index) => {
    const x = centres[index], size = widthOf(word.form, 16) + 12;
    const box = shape("g", {class: `word ${word.vector}`, tabindex: 0, role: "button"},
      shape("title", {}, `${word.upos}, ${word.xpos}; ${word.vector} vector`),
      shape("rect", {x: x - size / 2, y: base + 4, width: size, height: 25, rx: 5}),
      shape("text", {class: "form", x, y: base + 22}, word.form),
      shape("text", {class: "tag", x, y: base + 44}, word.upos));
    box.onclick = () => onWord(word);
    box.onkeydown = (event) => event.key === "Enter" && onWord(word);
    return box;
  });
  return shape("svg", {width, height: base + WORD_HEIGHT}, ...arcs, ...boxes);
}
