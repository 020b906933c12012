// The forms and toolbars above the sentences, and the messages.

import * as commands from "../app/commands.js";
import {useToken} from "../app/server.js";
import {UNMAPPED, idOf, open, parse, refresh} from "../app/session.js";
import {change, state, viewOf, watch} from "../app/state.js";
import {isFile, lacksHeads} from "../logic/document.js";
import {SYNTHETIC_WARNING, hasSyntheticWarning} from "../logic/provenance.js";
import {isChecked} from "../logic/sentence.js";
import {byId, counted, html, reporting} from "./dom.js";
import {focusSelected} from "./list.js";

// A browser refuses some codes that a model may have, such as zh-yue.
function languageOf(code) {
  try {
    return new Intl.DisplayNames("en", {type: "language"}).of(code);
  } catch {
    return code || "language not recorded";
  }
}

function describe(card) {
  const split = ["test", "dev"].find((name) => card.scores[name]?.las !== undefined);
  const score = split && `${split} LAS ${card.scores[split].las.toFixed(1)}`;
  const facts = card.synthetic ? ["synthetic"] : [languageOf(card.language), score];
  return [card.model, card.family, ...facts].filter(Boolean).join(" · ");
}

// The options are left alone if they are the same, since the list may be open.
function offer(select, options, value) {
  const listing = (all) => JSON.stringify([...all].map((option) => option.value));
  if (listing(options) !== listing(select.options)) select.replaceChildren(...options);
  select.value = value;
}

function drawModels() {
  const {cards, sides, model, compare} = state, options = () => cards.map((card) => new Option(idOf(card), idOf(card)));
  const unmapped = sides[0]?.card.mapper ? [new Option(`itself ${UNMAPPED}`, UNMAPPED)] : [];
  offer(byId("model"), options(), model);
  offer(byId("compare"), [new Option("nothing", ""), ...unmapped, ...options()], compare);
  const descriptions = [...new Set(sides.map(({card}) => describe(card)))];
  byId("about").replaceChildren(...descriptions.map((text) => html("li", {}, text)));
  byId("agreeing").hidden = byId("legend-differs").hidden = !compare;
}

function drawDocument() {
  const {doc, correcting} = state;
  byId("results").hidden = !doc;
  byId("corrections").hidden = byId("legend-fixed").hidden = !correcting;
  if (!doc) return;
  const checked = doc.sentences.filter(isChecked).length, lacking = doc.sentences.filter(lacksHeads).length;
  byId("summary").textContent = [
    isFile(doc) && doc.name, counted(doc.sentences.length, "sentence"), (checked || correcting) && `${checked} checked`,
  ].filter(Boolean).join(" · ");
  Object.assign(byId("fill"), {hidden: !lacking, textContent: `Fill in the heads of ${counted(lacking, "sentence")}`});
}

// The open trees may be a synthetic model's although none is chosen now.
function syntheticNotices({sides, doc}) {
  const names = new Set(sides.filter(({card}) => card.synthetic).map(({card}) => idOf(card)));
  if (!names.size && doc?.sentences.some(hasSyntheticWarning)) names.add("The model that parsed these sentences");
  return [...names].map((name) => html("p", {}, html("strong", {}, `${name}: `), SYNTHETIC_WARNING));
}

function drawSynthetic() {
  const notices = syntheticNotices(state);
  const box = byId("synthetic");
  box.hidden = !notices.length;
  // A screen reader would read it out again after each correction.
  if (box.textContent !== notices.map((notice) => notice.textContent).join("")) box.replaceChildren(...notices);
}

function drawMessages() {
  const {busy, message} = state;
  byId("busy").textContent = busy;
  byId("sentences").setAttribute("aria-busy", Boolean(busy));
  byId("error").textContent = message?.isError ? message.text : "";
  byId("note").textContent = message && !message.isError ? message.text : "";
  byId("retry").hidden = !message?.retry || state.needsToken;
  byId("cancel").hidden = !message || !(state.typed || state.picking);
  byId("dismiss").hidden = !message;
}

function bindChoices() {
  for (const key of ["view", "zoom", "order", "hideAgreeing", "correcting"]) {
    const input = byId(key), property = input.type === "checkbox" ? "checked" : "value";
    const reset = ["order", "hideAgreeing"].includes(key) && {page: 0, selected: null};
    input.onchange = () => change({[key]: input[property], ...reset});
    watch(key, () => input[property] = key === "view" ? viewOf() : state[key]);
  }
  watch("view", () => byId("zooming").hidden = viewOf() !== "tree");
  for (const key of ["model", "compare"]) {
    byId(key).onchange = () => {
      change({[key]: byId(key).value, message: null, selected: null});
      refresh();
    };
  }
}

function bindInput() {
  const text = byId("text"), file = byId("file");
  watch("text", () => text.value !== state.text && (text.value = state.text));
  text.oninput = () => change({text: text.value});
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    byId("ask").requestSubmit();
  };
  byId("ask").onsubmit = reporting((event) => {
    event.preventDefault();
    parse(text.value);
  });
  byId("browse").onclick = () => file.click();
  file.onchange = reporting(() => file.files[0] && open(file.files[0]).finally(() => file.value = ""));
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", reporting((event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    if (event.dataTransfer.files.length !== 1) throw new Error("Drop one file at a time.");
    return open(event.dataTransfer.files[0]);
  }));
}

// The token lasts as long as the tab does. A browser that blocks storage asks for it at each load.
function bindLogin() {
  const remembering = async (act) => act(sessionStorage);
  remembering((store) => useToken(store.token ?? "")).catch(() => {});
  watch("needsToken", () => {
    byId("login").hidden = !state.needsToken;
    if (state.needsToken) byId("token").focus();
  });
  byId("login").onsubmit = (event) => {
    event.preventDefault();
    const token = useToken(byId("token").value);
    remembering((store) => store.token = token).catch(() => {});
    (state.message?.retry ?? refresh)();
  };
}

export function showControls() {
  watch("cards sides model compare", drawModels);
  watch("doc correcting", drawDocument);
  watch("sides doc", drawSynthetic);
  watch("busy message needsToken typed picking", drawMessages);
  watch("problems", () => {
    byId("degraded").hidden = !state.problems.length;
    byId("problems").replaceChildren(...state.problems.map((problem) => html("li", {}, problem)));
  });
  bindChoices();
  bindInput();
  bindLogin();
  byId("retry").onclick = reporting(() => state.message.retry());
  byId("dismiss").onclick = () => change({message: null});
  byId("undo").onclick = commands.undo;
  byId("redo").onclick = commands.redo;
  byId("fill").onclick = commands.fillHeads;
  byId("unsure").onclick = () => {
    commands.goToUnsure();
    focusSelected();
  };
}
