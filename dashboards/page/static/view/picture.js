// A sentence's trees as a file that needs nothing else.

import {svg} from "./dom.js";
import {drawTrees, widthOf} from "./tree.js";

const MARGIN = 10, CAPTION = 24, SCALE = 2, MOST_SIDE = 16_000, MOST_AREA = 16_000_000;  // Browsers limit a canvas.
const TEXT_SIZE = 12;
const NOT_IN_XML = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

export function svgOf(trees, title, captions, footnote) {
  const parts = [];
  const pictures = drawTrees(trees, 0, false);
  const width = Math.max(+pictures[0].getAttribute("width"), Math.ceil(widthOf(footnote, TEXT_SIZE))) + 2 * MARGIN;
  let y = MARGIN;
  const addLine = (text) => {
    y += CAPTION;
    parts.push(svg("text", {x: MARGIN, y: y - 8, "font-size": TEXT_SIZE}, text));
  };
  pictures.forEach((picture, side) => {
    if (trees[1]) addLine(captions[side]);
    for (const [name, value] of Object.entries({x: MARGIN, y})) picture.setAttribute(name, value);
    for (const word of picture.querySelectorAll(".word")) {
      word.removeAttribute("role");
      word.removeAttribute("tabindex");
    }
    parts.push(picture);
    y += +picture.getAttribute("height") + MARGIN;
  });
  if (footnote) addLine(footnote);
  const frame = {width, height: y, "viewBox": `0 0 ${width} ${y}`, "font-family": "system-ui, sans-serif"};
  const whole = svg("svg", frame, svg("title", {}, title), svg("rect", {width, height: y, fill: "#fff"}), parts);
  return new XMLSerializer().serializeToString(whole).replace(NOT_IN_XML, "\ufffd").toWellFormed();
}

export async function pngOf(source) {
  const image = Object.assign(new Image(), {src: `data:image/svg+xml,${encodeURIComponent(source)}`});
  await image.decode();
  const {width, height} = image;
  const scale = Math.min(SCALE, MOST_SIDE / Math.max(width, height), Math.sqrt(MOST_AREA / (width * height)));
  const canvas = Object.assign(document.createElement("canvas"), {width: width * scale, height: height * scale});
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
