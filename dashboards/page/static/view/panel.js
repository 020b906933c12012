// The panel at the foot of the window, which describes the selected word or corrects it.

import * as commands from "../app/commands.js";
import {change, state, watch} from "../app/state.js";
import {problemsOf} from "../logic/checks.js";
import {treesOf} from "../logic/reading.js";
import {itemsOf} from "../logic/sentence.js";
import {byId, html, redraw, reporting} from "./dom.js";
import {drawFields, wireFields} from "./fields.js";
import {focusSelected} from "./list.js";
import {showNeighbours} from "./neighbours.js";
import {headOf, isolated, sureness} from "./words.js";

const VECTORS = {trained: "its own vector", mapped: "a mapped vector", unknown: "the unknown vector"};

function drawFeatures(word) {
  const own = itemsOf(word.feats), offered = [...new Set([...state.scheme.featuresFor(word.upos), ...own])].sort();
  const box = byId("features"), chip = (feature) =>
    html("button", {"data-key": feature, "onclick": () => commands.toggleFeature(feature)}, feature);
  if (String(offered) !== String([...box.children].map((node) => node.textContent))) redraw(box, offered.map(chip));
  for (const node of box.children) node.setAttribute("aria-pressed", own.includes(node.textContent));
}

function drawEditor(word) {
  drawFields(word);
  byId("fix").setAttribute("aria-pressed", Boolean(word.fixed));
  byId("pick").setAttribute("aria-pressed", Boolean(state.picking));
  drawFeatures(word);
}

function draw() {
  const {selected, readings, sides, scheme} = state, sentence = selected && commands.selectedSentence();
  const words = sentence && treesOf(sentence, readings)[selected.side], word = words?.[selected.word];
  byId("panel").hidden = !(word && state.panel);
  if (byId("panel").hidden) return;
  const isEditing = state.correcting && !selected.side;
  const given = (columns) => (isEditing ? [] : columns.filter((value) => value !== "_").map(isolated));
  byId("word").textContent = `${word.id} ${isolated(word.form)}`;
  byId("facts").textContent = [
    ...given([word.lemma, word.upos, word.xpos, word.feats]),
    `${word.deprel} of ${word.head === "0" ? "the sentence" : headOf(word, words)}`,
    sureness(word),
    word.vector && `${word.unseen ? "never seen" : "seen"} in training, with ${VECTORS[word.vector]}`,
  ].filter(Boolean).join(" · ");
  const warning = isEditing ? problemsOf(sentence, scheme).map((problem) => problem.text).join(" ") : "";
  if (byId("warning").textContent !== warning) byId("warning").textContent = warning;
  byId("editor").hidden = !isEditing;
  byId("neighbours").hidden = isEditing || !sides[selected.side];
  if (isEditing) drawEditor(word);
  else if (sides[selected.side]) showNeighbours(sides[selected.side], word.form);
}

export function closePanel() {
  change({panel: false, picking: null, message: null});
  focusSelected();
}

export function focusField(id) {
  change({panel: true});
  byId(id).focus();
}

export function showPanel() {
  watch("selected panel picking typed doc readings scheme correcting", draw);
  wireFields();
  const buttons = {
    "pick": commands.startPicking, "root": () => commands.setHead("0"), "fix": commands.toggleFixed,
    "join": commands.joinWords, "break": commands.splitSentence, "onward": commands.goToUnsure, "back": commands.undo,
    "close": closePanel,
  };
  for (const [id, command] of Object.entries(buttons)) {
    byId(id).onclick = reporting(() => {
      command();
      focusSelected();
    });
  }
  // The page scrolls so that the panel never covers the selected word.
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--panel", `${byId("panel").offsetHeight}px`);
    document.querySelector(".word.selected:focus")?.scrollIntoView({block: "nearest", inline: "nearest"});
  }).observe(byId("panel"));
}
