// Keeps every document that is opened as a draft, and each tab's choices, so that no correction is lost with its tab.

import {isAsOpened, isFile, packDraft, unpackDraft} from "../logic/document.js";
import {collapseSpaces} from "../logic/sentence.js";
import {fromFormat1} from "../logic/upgrade.js";
import {showForCorrecting} from "./session.js";
import {change, fail, state, watch} from "./state.js";
import * as storage from "./storage.js";

// The keys of the state that a tab keeps when it is reloaded.
const CHOICES = ["text", "lines", "model", "compare", "view", "zoom", "order", "hideAgreeing", "correcting", "page"];
// How many drafts with nothing left to download are kept. Those with unsaved work stay, however many they are.
const MOST_SAVED_DRAFTS = 10;
const TITLE_LENGTH = 60;

// The summary that this tab last read or wrote of each document, by the `original` that all its versions share.
const ownSummaries = new WeakMap();
let justRead = null;  // A document that is about to be shown, and needs no saving until it changes.
let lastWritten = null;  // The summary that this tab wrote last.

const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const openSummary = () => ownSummaries.get(state.doc?.original) ?? null;
const isCorrected = (summary) => summary.unsaved || summary.changed > 0;
const choicesIn = (values) => Object.fromEntries(Object.entries(values).filter(([key]) => CHOICES.includes(key)));

// Returns a file's name, or the start of a text in quotation marks.
function titleOf(doc) {
  if (isFile(doc)) return doc.name;
  const characters = [...collapseSpaces(doc.text.slice(0, 10 * TITLE_LENGTH))];
  const start = characters.slice(0, TITLE_LENGTH).join("");
  return characters.length > TITLE_LENGTH ? `“${start}…”` : `“${start}”`;
}

// Returns what the list of drafts shows of a document.
// `lineage` is the same for all the drafts that come from one opening of a file or a text.
function summaryOf(doc, unsaved, lineage = newId()) {
  const changed = doc.sentences.filter((sentence) => !isAsOpened(doc, sentence)).length;
  const sentences = doc.sentences.length;
  return {id: newId(), lineage, unsaved, savedAt: Date.now(), title: titleOf(doc), sentences, changed};
}

// Puts the other drafts that have corrections in the state.
// Those that were downloaded are listed too, since a page is not told if the user cancels a download.
async function listDrafts() {
  const summaries = await storage.listSummaries();
  const others = summaries.filter((summary) => isCorrected(summary) && summary.id !== openSummary()?.id);
  const isSame = JSON.stringify(others) === JSON.stringify(state.drafts);
  let storageFault = "";
  if (storage.holdsUnstoredWork()) {
    storageFault = storage.storageFault() || state.storageFault;  // A fault stays in view while the next save is tried.
  }
  change({drafts: isSame ? state.drafts : others, storageFault});
}

// Choices are no work of the user's, so a browser that cannot store them is not worth a message.
function saveChoices() {
  const choices = {values: choicesIn(state), draft: openSummary()};
  storage.saveChoices(choices).catch(() => {});
  try {
    sessionStorage.removeItem("choices");
    sessionStorage.setItem("choices", JSON.stringify(choices));
  } catch {
    // After a reload, the tab will start as a new one does.
  }
}

// The open document replaces its own earlier draft. The draft of a document that the tab has left goes
// too, if that was never corrected.
function saveDocument() {
  const {doc, unsaved} = state;
  if (doc && doc !== justRead) {
    const earlier = openSummary();
    const summary = summaryOf(doc, unsaved, earlier?.lineage);
    const obsolete = earlier ? storage.retire(earlier.id) : [];
    if (lastWritten && !isCorrected(lastWritten)) obsolete.push(...storage.retire(lastWritten.id));
    storage.saveDraft(summary, packDraft(doc), obsolete);
    ownSummaries.set(doc.original, summary);
    lastWritten = summary;
  }
  justRead = null;
  saveChoices();
  listDrafts().catch(fail);
}

async function readDraft(summary) {
  const stored = await storage.readDoc(summary.id);
  if (!stored) throw new Error(`Another tab has just changed or discarded the draft of ${summary.title}.`);
  justRead = unpackDraft(stored);
  ownSummaries.set(justRead.original, summary);
  return justRead;
}

export async function reopen(summary) {
  showForCorrecting(await readDraft(summary), summary.unsaved);
}

export const discard = (summary) => storage.deleteDraft(summary.id);

// Rewrites the drafts of format 1, in which each tab had one record.
// Returns the choices that were in those records: those `ofThisTab`, and the `latest` of any tab.
async function upgradeDrafts() {
  const choicesByTab = new Map();
  for (const {key, time, values} of await storage.readFormat1()) {
    let summary = null;
    if (values.doc) {
      const doc = fromFormat1(values.doc);
      // Two tabs that upgrade at once make the same id.
      summary = {...summaryOf(doc, values.unsaved, key), id: `${key} ${time}`, savedAt: time};
      await storage.saveDraft(summary, packDraft(doc), [key]);
    } else {
      await storage.deleteFormat1(key);
    }
    choicesByTab.set(key, {values: choicesIn(values), draft: summary});
  }
  return {ofThisTab: choicesByTab.get(readSessionItem("tab")), latest: [...choicesByTab.values()].at(-1)};
}

function readSessionItem(key) {
  try {
    return sessionStorage.getItem(key);
  } catch {
    return null;  // The browser blocks storage.
  }
}

// A tab goes back to its own draft, and a new tab starts from the one that was used last. If another tab has gone on
// with that draft, the latest version of it is opened.
async function restore() {
  const upgraded = await upgradeDrafts();
  let choices = JSON.parse(readSessionItem("choices")) ?? upgraded.ofThisTab;
  choices ??= await storage.readChoices();
  choices ??= upgraded.latest;
  if (!choices) return;
  Object.assign(state, choices.values);
  const summaries = await storage.listSummaries();
  const versions = summaries.filter((summary) => summary.lineage === choices.draft?.lineage);
  const summary = versions.find((version) => version.id === choices.draft.id) ?? versions[0];
  if (summary) {
    state.doc = await readDraft(summary);
    state.unsaved = summary.unsaved;
  }
  await storage.deleteSaved(MOST_SAVED_DRAFTS);
}

// Puts the tab's draft in the state. From then on, every change is saved.
export async function keepDraft() {
  await storage.openStorage(() => listDrafts().catch(fail));
  await restore().catch(fail);
  watch("doc unsaved", saveDocument, {draws: false});
  watch(CHOICES.join(" "), saveChoices, {draws: false});
  addEventListener("beforeunload", (event) => {
    if (storage.holdsUnstoredWork()) event.preventDefault();
  });
}
