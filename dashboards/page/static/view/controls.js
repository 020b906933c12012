// The forms and toolbars above the sentences, and the messages.

import * as commands from "../app/commands.js";
import {useToken} from "../app/server.js";
import {UNMAPPED, chooseModels, idOf, openUpload, parse, refresh} from "../app/session.js";
import {change, currentView, state, watch} from "../app/state.js";
import {lacksHeads} from "../logic/document.js";
import {SYNTHETIC_WARNING, hasSyntheticWarning} from "../logic/provenance.js";
import {byId, counted, html, joinFacts, reporting} from "./dom.js";
import {focusSelected} from "./list.js";

// A browser refuses some codes that a model may have, such as zh-yue.
function languageName(code) {
  try {
    return new Intl.DisplayNames("en", {type: "language"}).of(code);
  } catch {
    return code || "language not recorded";
  }
}

function describeModel(card) {
  if (card.synthetic) return joinFacts([card.model, card.family, "synthetic"]);
  const facts = [card.model, card.family, languageName(card.language)];
  const split = ["test", "dev"].find((name) => card.scores[name]?.las !== undefined);
  if (split) facts.push(`${split} LAS ${card.scores[split].las.toFixed(1)}`);
  return joinFacts(facts);
}

// Fills a drop-down list. Its options are left alone if they are the same, since the list may be open.
function fillSelect(select, options, value) {
  const textsOf = (list) => JSON.stringify([...list].map((option) => option.text));
  if (textsOf(options) !== textsOf(select.options)) select.replaceChildren(...options);
  select.value = value;
}

function unmappedOption(card) {
  if (card?.mapper) return html("option", {value: UNMAPPED}, `itself ${UNMAPPED}`);
  return html("option", {value: UNMAPPED, disabled: ""}, "itself (it has no mapper)");
}

function drawModels() {
  const {cards, sides, model, compare} = state;
  const modelOptions = () => cards.map((card) => new Option(idOf(card), idOf(card)));
  fillSelect(byId("model"), modelOptions(), model);
  fillSelect(byId("compare"), [new Option("nothing", ""), unmappedOption(sides[0]?.card), ...modelOptions()], compare);

  const descriptions = new Set(sides.map(({card}) => describeModel(card)));
  byId("about").replaceChildren(...[...descriptions].map((text) => html("li", {}, text)));
  byId("agreeing").hidden = !compare;
  byId("legend-differs").hidden = !compare;
}

function drawDocument() {
  const {doc, correcting} = state;
  byId("results").hidden = !doc;
  byId("corrections").hidden = !correcting;
  byId("legend-fixed").hidden = !correcting;
  if (!doc) return;

  const unfilled = doc.sentences.filter(lacksHeads).length;
  byId("fill").hidden = !unfilled;
  byId("fill").textContent = `Fill in the heads of ${counted(unfilled, "sentence")}`;
}

// The open trees may be a synthetic model's even if no such model is chosen.
function syntheticNotices({sides, doc}) {
  const names = new Set(sides.filter(({card}) => card.synthetic).map(({card}) => idOf(card)));
  if (!names.size && doc?.sentences.some(hasSyntheticWarning)) names.add("The model that parsed these sentences");
  return [...names].map((name) => html("p", {}, html("strong", {}, `${name}: `), SYNTHETIC_WARNING));
}

function drawSynthetic() {
  const notices = syntheticNotices(state);
  const box = byId("synthetic");
  box.hidden = !notices.length;
  // If the same text were put in again, a screen reader would read it out after each correction.
  const text = notices.map((notice) => notice.textContent).join("");
  if (box.textContent !== text) box.replaceChildren(...notices);
}

function drawMessages() {
  const {busy, message} = state;
  const hasPendingCorrection = Boolean(state.typed || state.picking);
  byId("busy").textContent = busy;
  byId("sentences").setAttribute("aria-busy", Boolean(busy));
  byId("error").textContent = message?.isError ? message.text : "";
  byId("note").textContent = message && !message.isError ? message.text : "";
  byId("retry").hidden = !message?.retry || state.needsToken;
  byId("cancel").hidden = !message || !hasPendingCorrection;
  byId("dismiss").hidden = !message;
}

function drawServerProblems() {
  byId("degraded").hidden = !state.problems.length;
  byId("problems").replaceChildren(...state.problems.map((problem) => html("li", {}, problem)));
}

// Ties a key of the state to the control with that id. `alongWith` has other values to set when the user changes it.
function bindChoice(key, alongWith = {}) {
  const control = byId(key);
  const property = control.type === "checkbox" ? "checked" : "value";
  control.onchange = () => change({[key]: control[property], ...alongWith});
  watch(key, () => {
    control[property] = key === "view" ? currentView() : state[key];
  });
}

function bindChoices() {
  const backToStart = {page: 0, selected: null};
  bindChoice("view");
  bindChoice("zoom");
  bindChoice("order", backToStart);
  bindChoice("hideAgreeing", backToStart);
  bindChoice("correcting");
  watch("view", () => {
    byId("zooming").hidden = currentView() !== "tree";
  });
  bindChoice("lines");
  byId("lines").addEventListener("change", () => refresh());
  for (const key of ["model", "compare"]) {
    byId(key).onchange = () => chooseModels({[key]: byId(key).value});
  }
}

function bindTextBox() {
  const box = byId("text");
  watch("text", () => {
    if (box.value !== state.text) box.value = state.text;
  });
  box.oninput = () => change({text: box.value});
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    byId("ask").requestSubmit();
  };
  byId("ask").onsubmit = reporting((event) => {
    event.preventDefault();
    parse(box.value);
  });
}

// A file can be chosen with the button, or dropped anywhere on the page.
function bindUploads() {
  const chooser = byId("file");
  byId("browse").onclick = () => chooser.click();
  chooser.onchange = reporting(async () => {
    if (!chooser.files[0]) return;
    try {
      await openUpload(chooser.files[0]);
    } finally {
      chooser.value = "";  // Otherwise choosing the same file again would be no change.
    }
  });

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault();
  });
  addEventListener("drop", reporting(async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    if (event.dataTransfer.files.length !== 1) throw new Error("Drop one file at a time.");
    await openUpload(event.dataTransfer.files[0]);
  }));
}

function withSessionStorage(act) {
  try {
    act(sessionStorage);
  } catch {
    // The browser blocks storage, so the token is asked for at each load.
  }
}

// The token lasts as long as the tab does.
function bindLogin() {
  withSessionStorage((store) => useToken(store.getItem("token") ?? ""));
  watch("needsToken", () => {
    byId("login").hidden = !state.needsToken;
    if (state.needsToken) byId("token").focus();
  });
  byId("login").onsubmit = (event) => {
    event.preventDefault();
    const token = useToken(byId("token").value);
    withSessionStorage((store) => store.setItem("token", token));
    const tryAgain = state.message?.retry ?? refresh;
    tryAgain();
  };
}

function bindButtons() {
  byId("retry").onclick = reporting(() => state.message.retry());
  byId("dismiss").onclick = () => change({message: null});
  byId("undo").onclick = commands.undo;
  byId("redo").onclick = commands.redo;
  byId("fill").onclick = reporting(commands.fillHeads);
  byId("unsure").onclick = () => {
    commands.goToUnsure();
    focusSelected();
  };
}

export function showControls() {
  watch("cards sides model compare", drawModels);
  watch("doc correcting", drawDocument);
  watch("sides doc", drawSynthetic);
  watch("busy message needsToken typed picking", drawMessages);
  watch("problems", drawServerProblems);
  bindChoices();
  bindTextBox();
  bindUploads();
  bindLogin();
  bindButtons();
}
