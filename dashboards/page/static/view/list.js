// Draws the sentences, a page at a time, and marks the selected word.

import * as commands from "../app/commands.js";
import {idOf} from "../app/session.js";
import {PAGE_SIZE, change, currentView, state, watch} from "../app/state.js";
import {problemsOf} from "../logic/checks.js";
import {isAsOpened, isFile} from "../logic/document.js";
import {trainingUse} from "../logic/download.js";
import {differenceCount, meanConfidence, readingOf, shownIndices, treesOf} from "../logic/reading.js";
import {commentOf, isChecked, isRightToLeft, textOf} from "../logic/sentence.js";
import {byId, classes, counted, html, joinFacts, percent, redraw} from "./dom.js";
import {drawTable} from "./table.js";
import {openTakeaway} from "./takeaway.js";
import {drawTrees} from "./tree.js";
import {placeKey} from "./words.js";

// What to say for each value of `trainingUse`.
const TRAINING_NOTES = {
  all: "training uses it",
  some: "training uses only the arcs that are not guesses",
  none: "training leaves it out",
  unfinished: "unfinished, so training leaves it out",
};

const SCROLL_MARGIN = 24;  // The pixels that are shown beyond a word which is scrolled into view.

const list = byId("sentences");
// For the index of each sentence in view, its `node` and the `inputs` that this was drawn from.
let drawnSentences = new Map();

function selectedNode() {
  return state.selected ? list.querySelector(`.word[data-key="${placeKey(state.selected)}"]`) : null;
}

// Returns the caption of each side's tree of a sentence.
export function captionsOf(sentence) {
  const {doc, sides} = state;
  const isComparingMapper = sides[1]?.mapper === false;
  const captions = isComparingMapper
    ? ["With the mapper", "Without the mapper"]
    : sides.map(({card}) => `${idOf(card)} (${card.family})`);
  if (!isAsOpened(doc, sentence)) captions[0] = "Your tree";
  else if (isFile(doc)) captions[0] = "The file's tree";
  else if (doc.model !== sides[0]?.card.model) captions[0] = doc.model;
  return captions;
}

function drawFigures(sentence, trees, index) {
  const captions = captionsOf(sentence);
  if (currentView() === "table") return drawTable(sentence, trees, index, captions);
  return drawTrees(trees, index, state.correcting).map((picture, side) => {
    picture.style.setProperty("--width", `${picture.getAttribute("width")}px`);
    picture.setAttribute("role", "group");
    picture.setAttribute("aria-label", `${captions[side] ?? "Tree"}, sentence ${index + 1}`);
    const caption = trees.length > 1 ? html("figcaption", {}, html("bdi", {}, captions[side])) : null;
    return html("figure", {}, caption, picture);
  });
}

function drawActions(sentence, index) {
  const button = (name, onclick, attributes) =>
    html("button", {"data-key": `${index} ${name}`, onclick, ...attributes}, name);
  const buttons = [];
  if (state.correcting) {
    buttons.push(
      button("Checked", () => commands.toggleChecked(index), {"aria-pressed": isChecked(sentence)}),
      button("Parse again", () => commands.parseAgain(index)),
      button("Join next", () => commands.joinSentences(index), {title: "Join with the next sentence"}),
    );
  }
  buttons.push(button("Export", () => openTakeaway(index, captionsOf(sentence))));
  return html("div", {class: "actions"}, buttons);
}

// Returns the line above a sentence.
function describeSentence(sentence, index) {
  const {doc, readings, scheme, correcting} = state;
  const number = String(index + 1);
  const facts = [`Sentence ${number}`];
  const id = commentOf(sentence, "sent_id");
  if (isFile(doc) && id !== number) facts.push(id);
  if (readingOf(readings, 0, sentence)) facts.push(`${percent(meanConfidence(sentence, readings))} sure`);
  const differences = differenceCount(sentence, readings);
  if (differences === 0) facts.push("the trees agree");
  else if (differences) facts.push(`differs in ${counted(differences, "word")}`);
  if (isChecked(sentence)) facts.push("checked");
  if (correcting) facts.push(TRAINING_NOTES[trainingUse(doc, sentence, scheme)]);
  return joinFacts(facts);
}

function drawSentence(sentence, index) {
  const trees = treesOf(sentence, state.readings);
  const problems = state.correcting ? problemsOf(sentence, state.scheme) : [];
  const faultyIds = new Set(problems.flatMap((problem) => problem.words.map((word) => word.id)));
  for (const word of trees[0]) word.faulty = faultyIds.has(word.id);

  const direction = isRightToLeft(trees[0]) ? "rtl" : "ltr";
  const scrollBox = {"class": "scroll", "data-key": `${index} scroll`};
  if (currentView() === "tree") scrollBox.dir = direction;
  const facts = html("p", {class: "facts"}, describeSentence(sentence, index));
  return html("article", {class: classes({card: true, checked: isChecked(sentence)})},
    html("div", {class: "top"}, facts, drawActions(sentence, index)),
    html("h2", {dir: direction}, textOf(sentence)),
    problems.map((problem) => html("p", {class: "problem"}, problem.text)),
    html("div", scrollBox, drawFigures(sentence, trees, index)));
}

// Returns a sentence's entry for `drawnSentences`. It is drawn again only if something that it shows has changed.
function drawIfChanged(index) {
  const sentence = state.doc.sentences[index];
  const readings = [0, 1].map((side) => readingOf(state.readings, side, sentence));
  const inputs = [sentence, ...readings, state.scheme, state.correcting, currentView(), String(captionsOf(sentence))];
  const old = drawnSentences.get(index);
  if (old?.inputs.every((input, position) => input === inputs[position])) return old;
  return {inputs, node: drawSentence(sentence, index)};
}

// Marks the selected word, and makes it the one word of its tree at which Tab stops.
function markSelected() {
  for (const marked of list.querySelectorAll(".selected")) marked.classList.remove("selected");
  const node = selectedNode();
  if (!node) return;
  node.classList.add("selected");
  for (const stop of node.closest("svg, table").querySelectorAll('[tabindex="0"]')) stop.setAttribute("tabindex", -1);
  node.setAttribute("tabindex", 0);
}

// Firefox's `scrollIntoView` goes to the start of an SVG picture and not to the part asked for, so that is put right.
export function scrollToWord(node) {
  node.scrollIntoView({block: "nearest", inline: "nearest"});
  const box = node.closest(".scroll");
  const wanted = node.getBoundingClientRect();
  const visible = box.getBoundingClientRect();
  if (wanted.left < visible.left) box.scrollLeft -= visible.left - wanted.left + SCROLL_MARGIN;
  else if (wanted.right > visible.right) box.scrollLeft += wanted.right - visible.right + SCROLL_MARGIN;
}

export function focusSelected() {
  const node = selectedNode();
  if (!node) return;
  node.focus({preventScroll: true});
  scrollToWord(node);
}

// Returns the line above the list. `shownCount` leaves out the sentences that are hidden.
function describeDocument(shownCount) {
  const {doc, correcting} = state;
  const all = counted(doc.sentences.length, "sentence");
  const facts = [shownCount < doc.sentences.length ? `${shownCount.toLocaleString("en")} of ${all} shown` : all];
  if (isFile(doc)) facts.unshift(doc.name);
  const checked = doc.sentences.filter(isChecked).length;
  if (checked || correcting) facts.push(`${checked} checked`);
  return joinFacts(facts);
}

function drawList() {
  const shown = state.doc ? shownIndices(state) : [];
  const pageCount = Math.max(Math.ceil(shown.length / PAGE_SIZE), 1);
  const page = Math.min(state.page, pageCount - 1);
  const first = page * PAGE_SIZE;
  // On paper, all the pages follow one another.
  const inView = state.printing ? shown : shown.slice(first, first + PAGE_SIZE);
  drawnSentences = new Map(inView.map((index) => [index, drawIfChanged(index)]));
  redraw(list, [...drawnSentences.values()].map(({node}) => node));
  markSelected();

  if (state.doc) byId("summary").textContent = describeDocument(shown.length);
  const hasSentences = state.doc?.sentences.length > 0;
  byId("empty").hidden = !state.doc || shown.length > 0;
  byId("empty").textContent = hasSentences ? "The two agree on every sentence." : "The text has no words.";
  byId("pager").hidden = pageCount === 1;
  byId("range").textContent = `${first + 1}–${first + inView.length} of ${counted(shown.length, "sentence")}`;
  byId("page").value = page + 1;
  byId("page").max = pageCount;
}

// Turns to a page by its number, from 1. A number that no page has gives the nearest page.
function turnTo(wanted) {
  const number = Math.min(Math.max(Math.round(wanted) || 1, 1), byId("page").max);
  change({page: number - 1, selected: null});
  byId("page").value = number;
  list.querySelector(".word").focus({preventScroll: true});
  list.scrollIntoView();
}

export function showList() {
  watch("doc readings scheme view order hideAgreeing correcting page printing", drawList);
  watch("selected", () => {
    // A hidden sentence is listed only while it is selected, so leaving it can bring another onto this page.
    if (state.selected && !drawnSentences.has(state.selected.sentence)) drawList();
    else markSelected();
  });
  watch("zoom", () => {
    list.classList.toggle("fit", state.zoom === "fit");
    list.style.setProperty("--zoom", Number(state.zoom) || 1);
  });
  const pageNumber = () => Number(byId("page").value);
  byId("previous").onclick = () => turnTo(pageNumber() - 1);
  byId("next").onclick = () => turnTo(pageNumber() + 1);
  byId("page").onchange = () => turnTo(pageNumber());
  addEventListener("beforeprint", () => change({printing: true}));
  addEventListener("afterprint", () => change({printing: false}));
}
