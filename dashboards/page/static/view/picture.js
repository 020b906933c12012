// A sentence's trees as a file that needs nothing else.

import {svg} from "./dom.js";
import {FONT, drawTrees, textWidth} from "./tree.js";

// These sizes are in pixels.
const MARGIN = 10;
const LINE_HEIGHT = 24;
const TEXT_SIZE = 12;

const WIDER_FONT = 1.1;  // The program that opens the file may draw text this many times as wide.
const MARKING_ATTRIBUTES = ["color", "stroke-width", "stroke-dasharray", "text-decoration"];

const PNG_SCALE = 2;
// Browsers refuse a canvas with a longer side or a larger area than these.
const MOST_SIDE = 16_000;
const MOST_AREA = 16_000_000;

const ILLEGAL_IN_XML = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

// Returns a line of text that takes the `LINE_HEIGHT` pixels below `top`.
const drawLine = (text, top) => svg("text", {x: MARGIN, y: top + LINE_HEIGHT - 8, "font-size": TEXT_SIZE}, text);

// In a file, the words are no buttons.
function makeInert(picture) {
  for (const word of picture.querySelectorAll(".word")) {
    word.removeAttribute("role");
    word.removeAttribute("tabindex");
  }
}

// Leaves black lines and text, with no marks of unsure arcs, unseen words or differences.
function makePlain(picture) {
  for (const mark of picture.querySelectorAll(".target, .box, title")) mark.remove();
  for (const node of picture.querySelectorAll("*")) {
    for (const name of MARKING_ATTRIBUTES) node.removeAttribute(name);
  }
}

// Returns the text of an SVG file with the trees one below another. They have their captions if there are two.
export function svgOf(trees, {title, captions, footnote, isPlain}) {
  const pictures = drawTrees(trees, 0, false);
  const shownCaptions = trees.length > 1 ? captions : [];
  const parts = [];
  let height = MARGIN;
  for (const [side, picture] of pictures.entries()) {
    if (shownCaptions[side]) {
      parts.push(drawLine(shownCaptions[side], height));
      height += LINE_HEIGHT;
    }
    picture.setAttribute("x", MARGIN);
    picture.setAttribute("y", height);
    makeInert(picture);
    if (isPlain) makePlain(picture);
    parts.push(picture);
    height += Number(picture.getAttribute("height")) + MARGIN;
  }
  if (footnote) {
    parts.push(drawLine(footnote, height));
    height += LINE_HEIGHT;
  }

  const treeWidth = Number(pictures[0].getAttribute("width"));
  const lineWidths = [...shownCaptions, footnote].map((line) => textWidth(line, TEXT_SIZE) * WIDER_FONT);
  const width = Math.ceil(Math.max(treeWidth, ...lineWidths)) + 2 * MARGIN;
  const frame = {width, height, "viewBox": `0 0 ${width} ${height}`, "font-family": FONT};
  const whole = svg("svg", frame, svg("title", {}, title), svg("rect", {width, height, fill: "#fff"}), parts);
  return new XMLSerializer().serializeToString(whole).replace(ILLEGAL_IN_XML, "\ufffd").toWellFormed();
}

// Returns a PNG, as a blob, from the text of an SVG file.
export async function pngOf(source) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const {width, height} = image;
  const scale = Math.min(PNG_SCALE, MOST_SIDE / Math.max(width, height), Math.sqrt(MOST_AREA / (width * height)));
  const canvas = document.createElement("canvas");
  canvas.width = width * scale;
  canvas.height = height * scale;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
