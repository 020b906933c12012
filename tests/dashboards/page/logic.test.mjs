// The page's logic, with no browser. test_logic.py runs this with `node --test`.

import assert from "node:assert/strict";
import test from "node:test";

import {markChecked, problemsOf} from "../../../dashboards/page/static/logic/checks.js";
import {tikzOf} from "../../../dashboards/page/static/logic/code.js";
import {looksLikeConllu, newRow, write} from "../../../dashboards/page/static/logic/conllu.js";
import {joinSentences, joinWords, splitSentence, splitWord} from "../../../dashboards/page/static/logic/cuts.js";
import {openFile, packDraft, replaceSentences, unpackDraft} from "../../../dashboards/page/static/logic/document.js";
import * as download from "../../../dashboards/page/static/logic/download.js";
import {
  keptOf, setColumn, setHead, toggleFeature, toggleFixed, withParse,
} from "../../../dashboards/page/static/logic/edits.js";
import {afterEdit, afterRedo, afterUndo} from "../../../dashboards/page/static/logic/history.js";
import {columnsOf} from "../../../dashboards/page/static/logic/layout.js";
import {
  goldShare, guessedIds, leaveOutOfTraining, withSyntheticWarning,
} from "../../../dashboards/page/static/logic/provenance.js";
import {nextUnsure, shownIndices, wordingOf} from "../../../dashboards/page/static/logic/reading.js";
import {autocomplete, schemeOf} from "../../../dashboards/page/static/logic/scheme.js";
import {
  commentOf, isChecked, isRightToLeft, withComment, wordsOf,
} from "../../../dashboards/page/static/logic/sentence.js";
import {fromFormat1} from "../../../dashboards/page/static/logic/upgrade.js";
import {BARE, ENHANCED, PLAIN, PLUS, table} from "./samples.mjs";

const UD = schemeOf(), open = (text) => openFile("a.conllu", text);
const [mail, market] = open(PLAIN).sentences, [gap, shared] = open(ENHANCED).sentences;
const downloadOf = (doc) => download.downloadOf(doc, UD);
const sharesIn = (doc) => open(downloadOf(doc)).sentences.map(goldShare).join(" ");
const GUESSED = write([mail, market].map(leaveOutOfTraining));
const column = (sentence, name) => sentence.rows.map((row) => row[name]).join(" ");
const problems = (sentence, scheme = UD) => problemsOf(sentence, scheme).map((problem) => problem.text);
const wordsFrom = (...forms) => forms.map((form, index) => newRow({id: `${index + 1}`, form, head: `${index}`}));

test("files as people save them are read as clean ones, and are unchanged until they are edited", () => {
  const variants = [
    `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`, PLAIN.replaceAll("\n", "\r"), PLAIN.trimEnd(),
    `\n${PLAIN.replaceAll("\n\n", "\n \n\n\t\n")}`, PLAIN.replace("\n\n", "\n"), PLAIN.replaceAll("_\n", "_\t\n"),
  ];
  for (const text of variants) {
    assert.equal(write(open(text).sentences), PLAIN);
    assert.equal(downloadOf(open(text)), text);
    assert.ok(looksLikeConllu(text));
  }
  assert.ok(!looksLikeConllu("1\tApples\t3.50\n# 2 pears"));
});

test("a bad file is refused with its line and the cause", () => {
  assert.throws(() => open("# a\n1\tWe\t_\t_\n"), /a.conllu, line 2: expected 10 columns separated by tabs, found 4/);
  assert.throws(() => open(PLAIN.replace("5\tit", "9\tit")), /line 10: expected ID 5, found 9/);
  assert.throws(() => open(PLAIN.replace("\tWe\t", "\t\t")), /line 5: the FORM column is empty/);
  assert.throws(() => open("# global.columns = ID HEAD\n"), /line 1: global.columns must name FORM/);
});

test("an edit changes its own cell, and nothing else", () => {
  const doc = replaceSentences(open(`${PLAIN}# the end\n\n`), 0, 1, setColumn(mail, "5", "deprel", "iobj"));
  const expected = PLAIN.replace("4\tobj", "4\tiobj");
  assert.equal(downloadOf(doc), `${expected}# the end\n\n`);
});

test("a guess is gold once it is corrected or checked, and is a guess again if the correction is taken back", () => {
  for (const source of [GUESSED, PLAIN.replaceAll("# text", "# checked = no\n# text")]) {
    const doc = open(source), corrected = setColumn(doc.sentences[0], "1", "lemma", "us");
    assert.equal(sharesIn(doc), "none none");
    assert.equal(sharesIn(replaceSentences(doc, 0, 1, corrected)), "all none");
    assert.equal(sharesIn(replaceSentences(doc, 0, 1, setColumn(corrected, "1", "lemma", "we"))), "none none");
    assert.equal(sharesIn(replaceSentences(doc, 1, 1, markChecked(doc.sentences, 1, UD))), "none all");
    assert.equal(downloadOf(doc), source);
  }
  assert.equal(sharesIn(open(GUESSED.replace("4\tobj", "4\tiobj"))), "all none");
  assert.equal(sharesIn(open(GUESSED.replace("\n1\t", "\n# checked = yes\n1\t"))), "all none");
});

test("a corrected head is trained on after a new parse, unless the parser changes its label", () => {
  const [sentence] = open(table(`
    1 a a X _ _ 0 root _ _
    2 b b X _ _ 1 obj _ _
    3 c c X _ _ 1 nmod _ _
  `)).sentences;
  const corrected = setHead(leaveOutOfTraining(sentence), "3", "2", UD);
  const parseWith = (deprel) => [{head: "0", deprel: "root"}, {head: "1", deprel: "iobj"}, {head: "2", deprel}];
  assert.deepEqual(guessedIds(withParse(corrected, parseWith("nmod"))), ["1", "2"]);
  const relabelled = withParse(corrected, parseWith("amod"));
  assert.deepEqual(guessedIds(withParse(relabelled, parseWith("amod"))), ["1", "2", "3"]);
});

test("a new parse is a guess but for the fixed arcs, unless it agrees with people's tree", () => {
  const agreeing = wordsOf(mail), differing = wordsOf(setHead(mail, "6", "4", UD)), sure = markChecked([mail], 0, UD);
  assert.ok(isChecked(withParse(sure, agreeing)));
  assert.equal(goldShare(withParse(mail, agreeing)), "all");
  assert.equal(goldShare(withParse(leaveOutOfTraining(mail), agreeing)), "none");
  assert.equal(goldShare(withParse(sure, differing)), "none");
  assert.equal(goldShare(withParse(setColumn(leaveOutOfTraining(mail), "1", "lemma", "us"), agreeing)), "all");
  const partly = withParse(setColumn(mail, "5", "deprel", "obj"), differing);
  assert.match(commentOf(partly, "parsed"), /^[0-9a-f]{8} 1,2,3,4,6,7,8$/);
  assert.deepEqual(keptOf(open(write([partly])).sentences[0]).filter((word) => word.head).map(({id}) => id), [5]);
});

test("guesses stay guesses when sentences are split or joined, and so do the arcs that a cut makes up", () => {
  assert.deepEqual(splitSentence(leaveOutOfTraining(mail), "6", "a2", UD).map(goldShare), ["none", "none"]);
  assert.deepEqual(splitSentence(mail, "6", "a2", UD).map(guessedIds), [[], ["3"]]);
  assert.equal(guessedIds(joinSentences(mail, leaveOutOfTraining(market))).join(), "9,10,11,12,13,14,15");
  assert.deepEqual(guessedIds(joinSentences(mail, market)), ["10"]);
});

test("each tree of a synthetic model says so, whatever is done with it", () => {
  const warnings = (sentence) => sentence.comments.filter((line) => /^# warning = .* synthetic data/.test(line)).length;
  const sentences = [mail, market].map(leaveOutOfTraining).map(withSyntheticWarning);
  const made = [joinSentences(...sentences), ...splitSentence(sentences[0], "6", "a2", UD)];
  made.push(withParse(leaveOutOfTraining(mail), wordsOf(mail), true), withParse(sentences[0], wordsOf(mail), true));
  assert.deepEqual([...sentences, ...made].map(warnings), [1, 1, 1, 1, 1, 1, 1]);
  assert.equal(warnings(withParse(leaveOutOfTraining(mail), wordsOf(mail), false)), 0);
});

test("a sentence that an edit has left unfinished is out of training until it is mended in any editor", () => {
  const doc = open(PLAIN), cyclic = replaceSentences(doc, 0, 1, setHead(mail, "7", "6", UD));
  const edits = [setHead(mail, "7", "0", UD), setColumn(mail, "1", "deprel", "nsbj"), splitWord(mail, "7", "Z oë")];
  for (const edit of edits) {
    assert.equal(sharesIn(replaceSentences(doc, 0, 1, edit)), "none all");
  }
  assert.equal(sharesIn(cyclic), "none all");
  assert.equal(sharesIn(open(downloadOf(cyclic).replace("6\tvocative", "5\tvocative"))), "all all");
  assert.equal(sharesIn(open(PLAIN.replace("4\tvocative", "6\tvocative"))), "none all");
  const own = open(PLAIN.replace("4\tnsubj", "4\tSBJ"));
  assert.equal(sharesIn(replaceSentences(own, 0, 1, setHead(own.sentences[0], "6", "4", UD))), "all all");
});

test("a draft of format 1 keeps its corrections as gold, and its guesses as guesses", () => {
  const unchecked = (sentence) => withComment(sentence, "checked", "no"), corrected = setHead(mail, "6", "4", UD);
  const reparsed = {...corrected, rows: corrected.rows.map((row) => ({...row, confidence: 0.9}))};
  const upgraded = (gold, first) => fromFormat1({...packDraft(open(PLAIN)), gold, edited: true, sentences: [first, 1]});
  assert.equal(sharesIn(upgraded(true, unchecked(corrected))), "all all");
  assert.equal(sharesIn(upgraded(false, unchecked(corrected))), "all none");
  assert.equal(sharesIn(upgraded(false, unchecked(reparsed))), "some none");
  assert.equal(sharesIn(upgraded(true, unchecked(mail))), "none all");
  assert.equal(sharesIn(upgraded(true, toggleFixed(mail, "1"))), "all all");
  assert.equal(sharesIn(upgraded(false, toggleFixed(mail, "1"))), "none none");
  assert.equal(sharesIn(unpackDraft(packDraft(upgraded(false, markChecked([mail], 0, UD))))), "all none");
  const [start, end] = splitSentence(mail, "6", "a2", UD).map(unchecked);
  const halves = [start, setColumn(end, "1", "lemma", "mine")];
  const recut = {...packDraft(open(PLAIN)), gold: false, edited: true, sentences: halves};
  assert.equal(sharesIn(fromFormat1(recut)), "none all");
});

test("CoNLL-U Plus keeps its own columns, and gains one that is filled in", () => {
  const doc = open(PLUS);
  assert.equal(write(doc.sentences), PLUS);
  assert.equal(downloadOf(replaceSentences(doc, 1, 1, setColumn(doc.sentences[1], "1", "lemma", "thanks"))), table(`
    # global.columns = ID FORM UPOS HEAD DEPREL MY:ENTITY LEMMA
    1 Zoë PROPN 2 nsubj B-PER _
    2 writes VERB 0 root O _

    1 Thanks NOUN 0 root O thanks
`));
  assert.match(write([doc.sentences[1]]), /^# global.columns = ID FORM UPOS HEAD DEPREL MY:ENTITY\n1\tThanks/);
});

test("a cycle, a second root and bad values are warned of, and stop a sentence from being checked", () => {
  assert.deepEqual(problems(mail), []);
  assert.deepEqual(problems(setHead(mail, "4", "7", UD)), ["A cycle: 4 “need” and 7 “Zoë”."]);
  assert.deepEqual(problems(setHead(mail, "7", "0", UD)), ["More than one root: 4 “need” and 7 “Zoë”."]);
  for (const [name, value] of [["deprel", "root"], ["deprel", "SBJ"], ["upos", "Noun"], ["feats", "plural"]]) {
    assert.throws(() => markChecked([setColumn(mail, "1", name, value)], 0, UD), /cannot be checked yet.*1 “We”/);
  }
  assert.deepEqual(problems(setColumn(mail, "1", "deprel", "SBJ"), schemeOf({labels: ["SBJ"]})), []);
  assert.throws(() => setHead(mail, "1", "1", UD), /its own head/);
  assert.throws(() => setHead(mail, "1", "9", UD), /from 1 to 8/);
});

test("typed values are tidied, completed and sorted", () => {
  const feats = (sentence) => sentence.rows[0].feats;
  assert.equal(feats(setColumn(mail, "1", "feats", "PronType=Rel,Int  Case=Acc")), "Case=Acc|PronType=Int,Rel");
  assert.equal(feats(toggleFeature(mail, "1", "Case=Acc")), "Case=Acc|Number=Plur");
  assert.equal(feats(toggleFeature(mail, "1", "Case=Nom")), "Number=Plur");
  assert.equal(setColumn(mail, "1", "lemma", " a\tb\n# c ").rows[0].lemma, "a b # c");
  const choices = ["nsubj", "nsubj:pass", "nummod"];
  const completions = ["nu", "NSUBJ", "n", "x"].map((typed) => autocomplete(typed, choices));
  assert.deepEqual(completions, ["nummod", "nsubj", "n", "x"]);
  assert.deepEqual(["acl", "acl:"].map((typed) => autocomplete(typed, ["acl:relcl"])), ["acl", "acl:relcl"]);
});

test("a word is split into tokens, within a token, or inside a multiword token", () => {
  const tokens = splitWord(mail, "7", "Zo ë", false);
  assert.equal(column(tokens, "head"), "4 _ 4 4 0 4 7 4 7 4");
  assert.equal(column(tokens, "misc"), "_ _ _ _ Gloss=want SpaceAfter=No _ SpaceAfter=No SpaceAfter=No _");
  assert.equal(column(splitWord(market, "3", "10 000", false), "misc"), "_ _ _ _ _ _ _ _ _");
  assert.equal(column(splitWord(mail, "5", "i that", true), "id"), "1 2-3 2 3 4 5-6 5 6 7 8 9");
  assert.equal(column(splitWord(mail, "3", "n 't", false), "id"), "1 2-4 2 3 4 5 6 7 8 9");
  assert.equal(commentOf(tokens, "text"), commentOf(mail, "text"));
  assert.throws(() => splitWord(mail, "5", "i that", false), /do not spell “it”/);
  assert.throws(() => splitWord(mail, "5", "it", false), /Put a space/);
});

test("joined words take the annotation of the one that heads the other", () => {
  assert.equal(column(joinWords(market, "5"), "form"), "Il vend 10 000 livres au marché");
  const number = wordsOf(joinWords(market, "3"))[2];
  assert.deepEqual([number.form, number.upos, number.head, number.deprel], ["10 000 livres", "NOUN", "2", "obj"]);
  assert.equal(wordsOf(joinWords(mail, "7"))[6].form, "Zoë.");
  assert.throws(() => joinWords(mail, "1"), /token “don't” first/);
  assert.throws(() => joinWords(mail, "8"), /last word/);
});

test("sentences are split and joined as trees, with their comments", () => {
  const [first, second] = splitSentence(mail, "6", "a2", UD);
  assert.deepEqual([first, second].map((one) => commentOf(one, "text")), ["We don't need it", ", Zoë."]);
  assert.deepEqual([column(second, "head"), column(second, "deprel")], ["2 0 2", "punct root punct"]);
  assert.deepEqual([commentOf(first, "note"), commentOf(second, "sent_id")], ["keep me", "a2"]);
  assert.equal(commentOf(joinSentences(first, second), "text"), commentOf(mail, "text"));
  const both = joinSentences(mail, market);
  assert.deepEqual([wordsOf(both)[9].head, wordsOf(both)[9].deprel], ["4", "parataxis"]);
  assert.deepEqual([commentOf(both, "source"), wordsOf(both)[8].misc], ["shop", "NewPar=Yes"]);
  assert.equal(both.rows[13].id, "13-14");
  assert.throws(() => splitSentence(mail, "3", "x", UD), /inside the token/);
  assert.throws(() => joinSentences(market, mail), /another document/);
});

test("the enhanced graph follows a correction, and keeps its other arcs", () => {
  assert.equal(column(setHead(shared, "6", "2", UD), "deps"), column(shared, "deps").replace("4:obl:in", "2:obl:in"));
  assert.equal(setColumn(shared, "1", "deprel", "obj").rows[0].deps, "2:obj|4:nsubj");
  const split = markChecked([splitWord(gap, "1", "An a", false)].map((one) => setColumn(one, "2", "upos", "X")), 0, UD);
  assert.equal(column(split, "deps"), "3:nsubj 1:dep 0:root 3:obj 6.1:cc 6.1:nsubj 3:conj:and 6.1:obj 3:punct");
});

test("a new parse is asked to keep fixed arcs and all tags, and leaves the other columns alone", () => {
  const partial = open(BARE).sentences[1];
  assert.deepEqual(keptOf(partial), [{id: 1, upos: "NOUN", head: 0, deprel: "ROOT"}, {id: 2, upos: "ADV"}]);
  assert.deepEqual(keptOf(setHead(mail, "7", "5", UD)).filter((word) => "head" in word).map(({id}) => id), [7]);
  const guesses = wordsFrom("a", "b").map((word) => ({...word, deprel: "dep", lemma: "guess", upos: "X"}));
  const parsed = withParse(setColumn(partial, "2", "upos", "_"), guesses);
  assert.deepEqual(["head", "upos", "lemma"].map((name) => column(parsed, name)), ["0 1", "NOUN X", "_ guess"]);
});

test("sentences are ordered by confidence, hidden if they agree, and searched for unsure words", () => {
  const doc = open(PLAIN), reading = (sentence, changes) =>
    [wordingOf(sentence), wordsOf(sentence).map((word) => ({...word, confidence: 0.9, ...changes[word.id]}))];
  const own = new Map([reading(mail, {5: {confidence: 0.6}}), reading(market, {1: {head: "4"}})]);
  const state = {doc, readings: [own, new Map([reading(mail, {}), reading(market, {2: {upos: "X"}})])]};
  const orders = ["text", "unsure", "sure"].map((order) => shownIndices({...state, order}).join());
  assert.deepEqual(orders, ["0,1", "1,0", "0,1"]);
  assert.deepEqual(shownIndices({...state, hideAgreeing: true}), [1]);
  const first = nextUnsure(state), second = nextUnsure({...state, selected: first});
  assert.deepEqual([first, second].map(({sentence, word}) => [sentence, word]), [[0, 4], [1, 0]]);
  assert.deepEqual(nextUnsure({...state, selected: second}), first);
  const settled = replaceSentences(doc, 0, 2, markChecked(doc.sentences, 0, UD), setHead(market, "1", "2", UD));
  assert.equal(nextUnsure({...state, doc: settled}), null);
  assert.deepEqual(shownIndices({...state, doc: settled, order: "unsure"}), [1, 0]);
});

test("undo and redo go through whole documents, and a draft gives the same download", () => {
  const doc = open(PLAIN), next = replaceSentences(doc, 1, 1, joinWords(doc.sentences[1], "5"));
  const after = afterEdit({doc, selected: null, past: []}, next);
  assert.equal(downloadOf(afterUndo(after).doc), PLAIN);
  const undone = afterUndo(after);
  assert.deepEqual([afterRedo(undone).doc, afterRedo(after), afterUndo(undone)], [next, null, null]);
  assert.equal(packDraft(next).sentences[0], 0);
  assert.equal(downloadOf(unpackDraft(structuredClone(packDraft(next)))), downloadOf(next));
});

test("a long label widens only the gap under its arc", () => {
  const words = wordsFrom("a", "b", "c", "d").map((word) => ({...word, deprel: word.id === "3" ? "long" : ""}));
  const {centres} = columnsOf([words], () => 28, (word) => 25 * word.deprel.length);
  assert.deepEqual(centres.slice(1).map((centre, index) => centre - centres[index]), [40, 120, 40]);
});

test("LaTeX's own characters stay text, and a right-to-left sentence is mirrored", () => {
  const code = tikzOf(wordsFrom("\\input{x}", "a&b", "[50%]", "$_#^~--"));
  const cells = String.raw`{\textbackslash{}input\{x\}} \& {a\symbol{38}b} \& {[50\%]} \& `
    + String.raw`{\$\_\#\textasciicircum{}\textasciitilde{}-{}-} \\`;
  assert.equal(code.split("\n")[2].trim(), cells);
  assert.match(code, /\\deproot\[.*\]\{1\}\{\\_\}\n  \\depedge\[.*\]\{1\}\{2\}/);
  const hebrew = wordsFrom("Google", "קנתה", "חברה", ".");
  assert.ok(isRightToLeft(hebrew) && !isRightToLeft(wordsFrom("שלום", "means", "peace")));
  assert.match(tikzOf(hebrew), /\{\.\} \\& \{חברה\}[^]*\\deproot\[.*\]\{4\}/);
});
