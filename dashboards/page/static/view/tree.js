// Draws trees as SVG. Their looks are in attributes, so that a saved picture needs no style sheet.

import {columnsOf, levelsOf} from "../logic/layout.js";
import {arcDiffers} from "../logic/reading.js";
import {isRightToLeft, takesSentencesDirection} from "../logic/sentence.js";
import {classes, svg} from "./dom.js";
import {describeConfidence, placeKey, wordAttributes} from "./words.js";

export const FONT = "system-ui, sans-serif";

// These sizes are in pixels.
const FORM_SIZE = 15;
const LABEL_SIZE = 11.5;
const TAG_SIZE = 10;
const LEVEL_HEIGHT = 21;
const CORNER_RADIUS = 7;
const HEAD_OFFSET = 5;  // An arc starts this far from the middle of its head, clear of the arrow that ends there.

const COLOURS = {ink: "#1b2230", faint: "#566073", unsure: "#a34e00", differs: "#c0245d", fixed: "#1f5bc4"};
const MAPPED_BOX = {fill: "#d2f2e0", stroke: "#3d8f63"};
const UNSEEN_BOX = {fill: "#fde9bd", stroke: "#a07a1c", "stroke-dasharray": "3 2"};

const ruler = document.createElement("canvas").getContext("2d");

export function textWidth(text, size) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

const toTenths = (number) => Math.round(10 * number) / 10;

function drawText(text, x, y, size, attributes) {
  return svg("text", {x: toTenths(x), y, "font-size": size, fill: "currentColor", ...attributes}, text);
}

function arcColour(word, differs) {
  if (differs) return COLOURS.differs;
  if (word.fixed) return COLOURS.fixed;
  return word.unsure ? COLOURS.unsure : COLOURS.faint;
}

// Returns the path of an arc: up from `startX`, across at `top`, and down to the arrow. The root's only goes down.
function arcPath(startX, endX, top, base, direction) {
  const down = `V${base - 5}`;
  if (!direction) return `M${endX},${top} ${down}`;
  const bend = CORNER_RADIUS * direction;
  const up = `M${toTenths(startX)},${base} V${top + CORNER_RADIUS} q0,${-CORNER_RADIUS} ${bend},${-CORNER_RADIUS}`;
  const across = `H${toTenths(endX - bend)} q${bend},0 ${bend},${CORNER_RADIUS}`;
  return `${up} ${across} ${down}`;
}

// Draws the arc to a word. `counterpart` is the same word in the tree that it is compared with, if there is one.
// `top` is the y of the arc's level, and `base` is the y at which all arcs end.
function drawArc(word, counterpart, place, {headX, wordX, top, base}) {
  const differs = counterpart && arcDiffers(word, counterpart);
  const direction = Math.sign(wordX - headX);
  const startX = headX + HEAD_OFFSET * direction;
  const line = {
    "d": arcPath(startX, wordX, top, base, direction),
    "fill": "none",
    "stroke": "currentColor",
    "stroke-width": differs || word.fixed ? 2 : 1.2,
    "stroke-dasharray": word.unsure ? "4 3" : undefined,
  };
  const arrow = {d: `M${wordX},${base + 1} l-3.5,-7 h7 z`, fill: "currentColor"};

  const labelX = (startX + wordX) / 2;
  const width = toTenths(textWidth(word.deprel, LABEL_SIZE) + 3);
  const behindLabel = {class: "paper", x: toTenths(labelX - width / 2), y: top - 7, width, height: 14, fill: "#fff"};
  const attributes = {
    "class": classes({arc: true, unsure: word.unsure, fixed: word.fixed, differs}),
    "color": arcColour(word, differs),
    "data-word": placeKey(place),
    "aria-hidden": true,
  };
  return svg("g", attributes,
    svg("title", {}, `${word.deprel}: ${describeConfidence(word)}`),
    svg("path", line),
    svg("path", arrow),
    svg("rect", behindLabel),
    drawText(word.deprel, labelX, top + 4, LABEL_SIZE));
}

function boxStyle(word) {
  if (!word.unseen) return {fill: "none"};
  return word.vector === "mapped" ? MAPPED_BOX : UNSEEN_BOX;
}

// Returns the direction in which a word is written. In "rtl", a bracket is drawn the other way round.
function directionOf(word, isMirrored) {
  const runsLeftwards = takesSentencesDirection(word) ? isMirrored : isRightToLeft([word]);
  return runsLeftwards ? "rtl" : "ltr";
}

// Draws a word's form with its tag below it, and below that its number if it is `numbered`.
function drawWord(word, counterpart, attributes, {x, base, numbered, isMirrored}) {
  const width = toTenths(textWidth(word.form, FORM_SIZE) + 8);
  const box = {class: "box", x: toTenths(x - width / 2), y: base + 4, width, height: 24, rx: 5, ...boxStyle(word)};
  const differs = counterpart && word.upos !== counterpart.upos;
  const tagStyle = {
    "class": classes({tag: true, differs}),
    "color": differs ? COLOURS.differs : COLOURS.faint,
    "text-decoration": differs ? "underline" : undefined,
  };
  const formStyle = {class: "form", color: COLOURS.ink, direction: directionOf(word, isMirrored)};
  const target = {class: "target", x: box.x, y: box.y, width, height: numbered ? 52 : 40, fill: "none"};
  const parts = [
    svg("rect", target),  // It takes the clicks that fall between the form and the tag.
    svg("rect", box),
    drawText(word.form, x, base + 21, FORM_SIZE, formStyle),
    drawText(word.upos, x, base + 41, TAG_SIZE, tagStyle),
  ];
  if (numbered) parts.push(drawText(word.id, x, base + 54, TAG_SIZE, {class: "tag", color: COLOURS.faint}));
  return svg("g", {...attributes, role: "button"}, parts);
}

// Draws one side's tree. `xs` has the x of each word's centre.
function drawTree(trees, side, {sentence, xs, width, numbered, isMirrored}) {
  const words = trees[side];
  const otherTree = trees[1 - side];
  const {levels, top: rootLevel} = levelsOf(words);
  const levelOf = (index) => levels.get(index) ?? rootLevel;
  const placeOf = (index) => ({sentence, side, word: index});
  const base = rootLevel * LEVEL_HEIGHT + 9;

  // The highest arcs are drawn first, so that no line crosses a lower arc's label.
  const withArcs = [...words.keys()].filter((index) => levels.has(index) || words[index].head === "0");
  withArcs.sort((first, second) => levelOf(second) - levelOf(first));
  const arcs = withArcs.map((index) => {
    const wordX = xs[index];
    const headX = xs[words[index].head - 1] ?? wordX;
    const top = base - LEVEL_HEIGHT * levelOf(index);
    return drawArc(words[index], otherTree?.[index], placeOf(index), {headX, wordX, top, base});
  });
  const boxes = words.map((word, index) => {
    const attributes = wordAttributes(word, words, placeOf(index));
    return drawWord(word, otherTree?.[index], attributes, {x: xs[index], base, numbered, isMirrored});
  });

  const height = base + (numbered ? 58 : 46);
  const frame = {width, height, "viewBox": `0 0 ${width} ${height}`, "font-family": FONT, "text-anchor": "middle"};
  return svg("svg", {...frame, class: "tree", direction: "ltr"}, arcs, boxes);
}

// Returns a picture of each of these trees of one sentence, with the words in the same places.
// `sentence` is its index in the document.
export function drawTrees(trees, sentence, numbered) {
  const wordWidth = (word) => Math.max(textWidth(word.form, FORM_SIZE), textWidth(word.upos, TAG_SIZE));
  const labelWidth = (word) => textWidth(word.deprel, LABEL_SIZE);
  const {centres, width} = columnsOf(trees, wordWidth, labelWidth);
  const isMirrored = isRightToLeft(trees[0]);
  const xs = centres.map((x) => toTenths(isMirrored ? width - x : x));
  return trees.map((_, side) => drawTree(trees, side, {sentence, xs, width, numbered, isMirrored}));
}
