// Draws the sentences, a page at a time, and marks the selected word.

import * as commands from "../app/commands.js";
import {idOf} from "../app/session.js";
import {PAGE_SIZE, change, state, viewOf, watch} from "../app/state.js";
import {problemsOf} from "../logic/checks.js";
import {isAsOpened, isFile} from "../logic/document.js";
import {trainingUse} from "../logic/download.js";
import {differenceCount, listed, meanConfidence, readingOf, treesOf} from "../logic/reading.js";
import {commentOf, isChecked, isRightToLeft, textOf} from "../logic/sentence.js";
import {byId, classes, counted, html, percent, redraw} from "./dom.js";
import {drawTable} from "./table.js";
import {openTakeaway} from "./takeaway.js";
import {drawTrees} from "./tree.js";
import {keyOf} from "./words.js";

const TRAINING = {
  all: "training uses it",
  some: "training uses only the arcs that are not guesses",
  none: "training leaves it out",
  unfinished: "unfinished, so training leaves it out",
};

const list = byId("sentences");
const nodeOf = (place) => place && list.querySelector(`.word[data-key="${keyOf(place)}"]`);
let cards = new Map();  // Those in view, by the index of their sentence.

// Of a sentence's trees.
export function captionsOf(sentence) {
  const {doc, sides} = state, isUnmapped = sides[1]?.mapper === false;
  const captions = sides.map(({card, mapper}) =>
    (isUnmapped ? `${mapper ? "With" : "Without"} the mapper` : `${idOf(card)} (${card.family})`));
  if (!isAsOpened(doc, sentence)) captions[0] = "Your tree";
  else if (isFile(doc)) captions[0] = "The file's tree";
  else if (doc.model !== sides[0]?.card.model) captions[0] = doc.model;
  return captions;
}

function drawFigures(sentence, trees, index) {
  const captions = captionsOf(sentence);
  if (viewOf() === "table") return drawTable(sentence, trees, index, captions);
  return drawTrees(trees, index, state.correcting).map((picture, side) => {
    picture.style.setProperty("--width", `${picture.getAttribute("width")}px`);
    picture.setAttribute("role", "group");
    picture.setAttribute("aria-label", `${captions[side] ?? "Tree"}, sentence ${index + 1}`);
    return html("figure", {}, trees[1] && html("figcaption", {}, html("bdi", {}, captions[side])), picture);
  });
}

function drawActions(sentence, index) {
  const button = (name, onclick, more) => html("button", {"data-key": `${index} ${name}`, onclick, ...more}, name);
  return html("div", {class: "actions"},
    state.correcting ? [
      button("Checked", () => commands.toggleChecked(index), {"aria-pressed": isChecked(sentence)}),
      button("Parse again", () => commands.parseAgain(index)),
      button("Join next", () => commands.joinSentences(index), {title: "Join with the next sentence"}),
    ] : [],
    button("Export", () => openTakeaway(index, captionsOf(sentence))));
}

function drawSentence(index) {
  const {doc, readings, scheme, correcting} = state, sentence = doc.sentences[index];
  const trees = treesOf(sentence, readings), problems = correcting ? problemsOf(sentence, scheme) : [];
  const faulty = new Set(problems.flatMap((problem) => problem.words.map((word) => word.id)));
  for (const word of trees[0]) word.faulty = faulty.has(word.id);
  const differences = differenceCount(sentence, readings), id = commentOf(sentence, "sent_id");
  const dir = isRightToLeft(trees[0]) ? "rtl" : "ltr";
  const facts = [
    `Sentence ${index + 1}`,
    isFile(doc) && id !== String(index + 1) && id,
    trees[0][0].guess && `${percent(meanConfidence(sentence, readings))} sure`,
    differences !== undefined && (differences ? `differs in ${counted(differences, "word")}` : "the trees agree"),
    isChecked(sentence) && "checked",
    correcting && TRAINING[trainingUse(doc, sentence, scheme)],
  ].filter(Boolean).join(" · ");
  return html("article", {class: classes({card: true, checked: isChecked(sentence)})},
    html("div", {class: "top"}, html("p", {class: "facts"}, facts), drawActions(sentence, index)),
    html("h2", {dir}, textOf(sentence)),
    problems.map((problem) => html("p", {class: "problem"}, problem.text)),
    html("div", {"class": "scroll", "data-key": `${index} scroll`, "dir": viewOf() === "tree" ? dir : undefined},
      drawFigures(sentence, trees, index)));
}

// A sentence is drawn again only if something that it shows has changed.
function cardOf(index) {
  const sentence = state.doc.sentences[index];
  const readings = [0, 1].map((side) => readingOf(state.readings, side, sentence));
  const inputs = [sentence, ...readings, state.scheme, state.correcting, viewOf(), String(captionsOf(sentence))];
  const old = cards.get(index);
  return old?.inputs.every((input, place) => input === inputs[place]) ? old : {inputs, node: drawSentence(index)};
}

function markSelected() {
  for (const node of list.querySelectorAll(".selected")) node.classList.remove("selected");
  const node = nodeOf(state.selected);
  if (!node) return;
  node.classList.add("selected");
  for (const stop of node.closest("svg, table").querySelectorAll('[tabindex="0"]')) stop.setAttribute("tabindex", -1);
  node.setAttribute("tabindex", 0);
}

export function focusSelected() {
  const node = nodeOf(state.selected);
  node?.focus({preventScroll: true});
  node?.scrollIntoView({block: "nearest", inline: "nearest"});
}

// On paper, all the pages follow one another.
function draw() {
  const order = state.doc ? listed(state) : [], total = state.doc?.sentences.length;
  const last = Math.max(Math.ceil(order.length / PAGE_SIZE) - 1, 0), page = Math.min(state.page, last);
  const first = page * PAGE_SIZE, shown = state.printing ? order : order.slice(first, first + PAGE_SIZE);
  cards = new Map(shown.map((index) => [index, cardOf(index)]));
  redraw(list, [...cards.values()].map((card) => card.node));
  markSelected();
  byId("empty").hidden = !state.doc || order.length > 0;
  byId("empty").textContent = total ? "The two agree on every sentence." : "The text has no words.";
  byId("pager").hidden = !last;
  byId("range").textContent = `${first + 1}–${first + shown.length} of ${counted(order.length, "sentence")}`;
  Object.assign(byId("page"), {value: page + 1, max: last + 1});
}

function turnTo(number) {
  const page = Math.min(Math.max(Math.round(number) || 1, 1), byId("page").max) - 1;
  change({page, selected: null});
  byId("page").value = page + 1;
  list.querySelector(".word").focus({preventScroll: true});
  list.scrollIntoView();
}

export function showList() {
  watch("doc readings scheme view order hideAgreeing correcting page printing", draw);
  // A hidden sentence is listed only while it is selected, so leaving it can bring another onto this page.
  watch("selected", () => (state.selected && !cards.has(state.selected.sentence) ? draw() : markSelected()));
  watch("zoom", () => {
    list.classList.toggle("fit", state.zoom === "fit");
    list.style.setProperty("--zoom", +state.zoom || 1);
  });
  byId("previous").onclick = () => turnTo(+byId("page").value - 1);
  byId("next").onclick = () => turnTo(+byId("page").value + 1);
  byId("page").onchange = () => turnTo(+byId("page").value);
  addEventListener("beforeprint", () => change({printing: true}));
  addEventListener("afterprint", () => change({printing: false}));
}
