// Draws trees as SVG. Their looks are in attributes, so that a saved picture needs no style sheet.

import {columnsOf, levelsOf} from "../logic/layout.js";
import {arcDiffers} from "../logic/reading.js";
import {isRightToLeft} from "../logic/sentence.js";
import {classes, svg} from "./dom.js";
import {keyOf, sureness, wordAttributes} from "./words.js";

const FONT = "system-ui, sans-serif", FORM_SIZE = 15, LABEL_SIZE = 11.5, TAG_SIZE = 10, LEVEL = 21, BEND = 7;
const INK = "#1b2230", FAINT = "#566073", UNSURE = "#a34e00", DIFFERS = "#c0245d", FIXED = "#1f5bc4";
const ruler = document.createElement("canvas").getContext("2d");

export function widthOf(text, size) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

const rounded = (number) => Math.round(10 * number) / 10;
const text = (content, x, y, size, more) =>
  svg("text", {x: rounded(x), y, "font-size": size, fill: "currentColor", ...more}, content);

function drawArc(word, other, {start, end, y, base}, place) {
  const differs = other && arcDiffers(word, other), side = Math.sign(end - start), bend = BEND * side;
  const path = side
    ? `M${rounded(start + 5 * side)},${base} V${y + BEND} q0,${-BEND} ${bend},${-BEND} H${rounded(end - bend)} `
      + `q${bend},0 ${bend},${BEND} V${base - 5}`
    : `M${end},${y} V${base - 5}`;
  const middle = (start + 5 * side + end) / 2, room = rounded(widthOf(word.deprel, LABEL_SIZE) + 3);
  const color = differs ? DIFFERS : word.fixed ? FIXED : word.unsure ? UNSURE : FAINT;
  const line = {"stroke-width": differs || word.fixed ? 2 : 1.2, "stroke-dasharray": word.unsure ? "4 3" : undefined};
  const marks = classes({arc: true, unsure: word.unsure, fixed: word.fixed, differs});
  return svg("g", {"class": marks, color, "data-word": keyOf(place), "aria-hidden": true},
    svg("title", {}, `${word.deprel}: ${sureness(word)}`),
    svg("path", {d: path, fill: "none", stroke: "currentColor", ...line}),
    svg("path", {d: `M${end},${base + 1} l-3.5,-7 h7 z`, fill: "currentColor"}),
    svg("rect", {class: "paper", x: rounded(middle - room / 2), y: y - 7, width: room, height: 14, fill: "#fff"}),
    text(word.deprel, middle, y + 4, LABEL_SIZE));
}

function drawWord(word, other, x, base, attributes, numbered) {
  const width = rounded(widthOf(word.form, FORM_SIZE) + 8), differs = other && word.upos !== other.upos;
  const unseen = word.vector === "mapped"
    ? {fill: "#d2f2e0", stroke: "#3d8f63"}
    : {fill: "#fde9bd", stroke: "#a07a1c", "stroke-dasharray": "3 2"};
  const box = {class: "box", x: rounded(x - width / 2), y: base + 4, width, height: 24, rx: 5};
  const tag = {"class": classes({tag: true, differs}), "color": differs ? DIFFERS : FAINT};
  return svg("g", {...attributes, role: "button"},
    svg("rect", {...box, ...word.unseen ? unseen : {fill: "none"}}),
    text(word.form, x, base + 21, FORM_SIZE, {class: "form", color: INK}),
    text(word.upos, x, base + 41, TAG_SIZE, {...tag, "text-decoration": differs ? "underline" : undefined}),
    numbered && text(word.id, x, base + 54, TAG_SIZE, {class: "tag", color: FAINT}));
}

// One picture for each of these trees of the same words, with the words in the same places.
export function drawTrees(trees, sentence, numbered) {
  const wordWidth = (word) => Math.max(widthOf(word.form, FORM_SIZE), widthOf(word.upos, TAG_SIZE));
  const {centres, width} = columnsOf(trees, wordWidth, (word) => widthOf(word.deprel, LABEL_SIZE));
  const isMirrored = isRightToLeft(trees[0]), xs = centres.map((x) => rounded(isMirrored ? width - x : x));
  return trees.map((words, side) => {
    const {levels, top} = levelsOf(words), base = top * LEVEL + 9, height = base + (numbered ? 58 : 46);
    const others = trees[1 - side], placed = (word) => ({sentence, side, word});
    const arcs = words.map((word, index) => {
      const y = base - LEVEL * (levels.get(index) ?? top), end = xs[index], start = xs[word.head - 1] ?? end;
      const isDrawn = levels.has(index) || word.head === "0";
      return isDrawn && drawArc(word, others?.[index], {start, end, y, base}, placed(index));
    });
    const boxes = words.map((word, index) =>
      drawWord(word, others?.[index], xs[index], base, wordAttributes(word, words, placed(index)), numbered));
    const frame = {width, height, "viewBox": `0 0 ${width} ${height}`, "font-family": FONT, "text-anchor": "middle"};
    const highestFirst = [...words.keys()].sort((a, b) => (levels.get(b) ?? top) - (levels.get(a) ?? top));
    return svg("svg", {...frame, class: "tree", direction: "ltr"}, highestFirst.map((index) => arcs[index]), boxes);
  });
}
