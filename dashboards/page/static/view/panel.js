// The panel at the foot of the window, which describes the selected word or corrects it.

import * as commands from "../app/commands.js";
import {change, state, watch} from "../app/state.js";
import {problemsOf} from "../logic/checks.js";
import {isKept} from "../logic/edits.js";
import {treesOf} from "../logic/reading.js";
import {isChecked, itemsOf} from "../logic/sentence.js";
import {byId, html, joinFacts, redraw, reporting} from "./dom.js";
import {drawFields, wireFields} from "./fields.js";
import {focusSelected, scrollToWord} from "./list.js";
import {showNeighbours} from "./neighbours.js";
import {describeConfidence, describeHead, isolate} from "./words.js";

const VECTOR_NAMES = {trained: "its own vector", mapped: "a mapped vector", unknown: "the unknown vector"};

function featureButton(feature) {
  return html("button", {"data-key": feature, "onclick": () => commands.toggleFeature(feature)}, feature);
}

// Draws a button for each feature that the word has, or that the model knows for its tag.
function drawFeatures(word) {
  const own = itemsOf(word.feats);
  const offered = [...new Set([...state.scheme.featuresFor(word.upos), ...own])].sort();
  const box = byId("features");
  const drawn = [...box.children].map((button) => button.textContent);
  if (String(offered) !== String(drawn)) redraw(box, offered.map(featureButton));
  for (const button of box.children) button.setAttribute("aria-pressed", own.includes(button.textContent));
}

function drawEditor(word) {
  drawFields(word);
  byId("fix").setAttribute("aria-pressed", isKept(word));
  byId("check").setAttribute("aria-pressed", isChecked(commands.selectedSentence()));
  byId("pick").setAttribute("aria-pressed", Boolean(state.picking));
  drawFeatures(word);
}

// Returns whether the model on this card met a word in training, and which vector it gives it.
function describeVector(word, card) {
  const ifSeen = card?.exact_unseen ? "seen" : "probably seen";
  return `${word.unseen ? "never seen" : ifSeen} in training, with ${VECTOR_NAMES[word.vector]}`;
}

// Returns a line about one of these words. While it is being edited, its columns are in the fields and not here.
function describeWord(word, words, card, isEditing) {
  const columns = isEditing ? [] : [word.lemma, word.upos, word.xpos, word.feats];
  const facts = columns.filter((value) => value !== "_").map(isolate);
  const head = word.head === "0" ? "the sentence" : describeHead(word, words);
  facts.push(`${word.deprel} of ${head}`, describeConfidence(word));
  if (word.vector) facts.push(describeVector(word, card));
  return joinFacts(facts);
}

function drawPanel() {
  const {selected, readings, sides, scheme} = state;
  const sentence = selected ? commands.selectedSentence() : null;
  const words = sentence ? treesOf(sentence, readings)[selected.side] : null;
  const word = words?.[selected.word];
  const isOpen = Boolean(word && state.panel);
  byId("panel").hidden = !isOpen;
  if (!isOpen) return;

  const isEditing = state.correcting && selected.side === 0;
  const side = sides[selected.side];
  byId("word").textContent = `${word.id} ${isolate(word.form)}`;
  byId("facts").textContent = describeWord(word, words, side?.card, isEditing);
  const problems = isEditing ? problemsOf(sentence, scheme) : [];
  const warning = problems.map((problem) => problem.text).join(" ");
  if (byId("warning").textContent !== warning) byId("warning").textContent = warning;

  byId("editor").hidden = !isEditing;
  byId("neighbours").hidden = isEditing || !side;
  if (isEditing) drawEditor(word);
  else if (side) showNeighbours(side, word.form);
}

export function closePanel() {
  change({panel: false, picking: null, message: null});
  focusSelected();
}

export function focusField(id) {
  change({panel: true});
  byId(id).focus();
}

function bindButtons() {
  const commandsById = {
    "pick": commands.startPicking,
    "root": () => commands.setHead("0"),
    "fix": commands.toggleFixed,
    "join": commands.joinWords,
    "break": commands.splitSentence,
    "check": () => commands.toggleChecked(state.selected.sentence),
    "onward": commands.goToUnsure,
    "back": commands.undo,
    "close": closePanel,
  };
  for (const [id, command] of Object.entries(commandsById)) {
    byId(id).onclick = reporting(() => {
      command();
      focusSelected();
    });
  }
}

// Scrolls the page so that the panel does not cover the selected word.
function makeRoomForPanel() {
  document.documentElement.style.setProperty("--panel", `${byId("panel").offsetHeight}px`);
  const word = document.querySelector(".word.selected:focus");
  if (word) scrollToWord(word);
}

export function showPanel() {
  watch("selected panel picking typed doc readings scheme correcting", drawPanel);
  wireFields();
  bindButtons();
  new ResizeObserver(makeRoomForPanel).observe(byId("panel"));
}
