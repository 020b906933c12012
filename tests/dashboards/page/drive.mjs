// Runs the page's logic for test_logic.py. It reads {action, …} as JSON, and writes the result as JSON.

import {json} from "node:stream/consumers";

import {markChecked, freeId, problemsOf} from "../../../dashboards/page/static/logic/checks.js";
import {curlOf} from "../../../dashboards/page/static/logic/code.js";
import {write} from "../../../dashboards/page/static/logic/conllu.js";
import * as cuts from "../../../dashboards/page/static/logic/cuts.js";
import {openFile, replaceSentences} from "../../../dashboards/page/static/logic/document.js";
import {downloadOf, trainingUse} from "../../../dashboards/page/static/logic/download.js";
import {setColumn, setHead, toggleFeature, withParse} from "../../../dashboards/page/static/logic/edits.js";
import {fingerprint, guessedIds} from "../../../dashboards/page/static/logic/provenance.js";
import {schemeOf} from "../../../dashboards/page/static/logic/scheme.js";
import {ancestorsOf, wordsOf} from "../../../dashboards/page/static/logic/sentence.js";
import {BARE, ENHANCED, GAPS, PLAIN} from "./samples.mjs";

const UD = schemeOf();
const ODD = ["", "_", "a b", "x|y", "a\tb\n# c", "e\u0301", "\u2028", "Case=Nom", "Noun", "root", "ROOT", "obl:In"];

// A refusal is a plain Error. Anything else is a fault.
function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (error.constructor !== Error) throw error;
  }
}

// Gives a function that draws a whole number below a count.
function randomFrom(seed) {
  return (count) => Math.floor((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32 * count);
}

// Cuts, moves arcs and parses again at random, and checks nothing. Every sentence stays a tree.
function reshapeAtRandom(source, seed, steps) {
  const below = randomFrom(seed), pick = (items) => items[below(items.length)];
  let doc = openFile("a.conllu", source);
  for (let step = 0; step < steps; step += 1) {
    const index = below(doc.sentences.length), sentence = doc.sentences[index];
    const words = wordsOf(sentence), word = pick(words);
    const halves = [...word.form].toSpliced(1 + below([...word.form].length), 0, " ").join("");
    const heads = words.filter((head) => head !== word && !ancestorsOf(words, head).includes(word));
    const chain = words.map((_, place) => ({head: String(place), deprel: place ? "obj" : "root", upos: "NOUN"}));
    const edit = pick([
      () => [1, heads.length ? setHead(sentence, word.id, pick(heads).id, UD) : sentence],
      () => [1, setColumn(sentence, word.id, "deprel", word.head === "0" ? "root" : pick(["obj", "nmod:poss"]))],
      () => [1, cuts.splitWord(sentence, word.id, halves, !below(3))],
      () => [1, cuts.joinWords(sentence, word.id)],
      () => [1, ...cuts.splitSentence(sentence, word.id, freeId("new", doc.sentences), UD)],
      () => [2, cuts.joinSentences(sentence, doc.sentences[index + 1])],
      () => [1, withParse(sentence, chain.map((guess) => ({...guess, lemma: "_", xpos: "_", feats: "_"})))],
    ]);
    attempt(() => doc = replaceSentences(doc, index, ...edit()));
  }
  return takenAway(doc);
}

// The download, and what the page says that training will make of each sentence.
function takenAway(doc) {
  const uses = doc.sentences.map((sentence) => trainingUse(doc, sentence, UD));
  return {text: downloadOf(doc, UD), uses, guesses: doc.sentences.map(guessedIds)};
}

// Edits at random, tries to check every sentence, then mends those that were refused and checks them too.
function editAtRandom(source, seed, steps) {
  const below = randomFrom(seed);
  const pick = (items) => items[below(items.length)], or = (items) => pick(below(4) ? items : ODD);
  let doc = openFile("a.conllu", source);
  const check = (index) => attempt(() => doc = replaceSentences(doc, index, 1, markChecked(doc.sentences, index, UD)));
  for (let step = 0; step < steps; step += 1) {
    const index = below(doc.sentences.length), sentence = doc.sentences[index], {id, form} = pick(wordsOf(sentence));
    const cut = 1 + below([...form].length), halves = [...form].toSpliced(cut, 0, " ").join("");
    const edit = pick([
      () => [1, setHead(sentence, id, String(below(wordsOf(sentence).length + 1)), UD)],
      () => [1, setColumn(sentence, id, "deprel", or(["obj", "nmod:poss", "conj"]))],
      () => [1, setColumn(sentence, id, pick(["upos", "xpos", "lemma"]), or(UD.tags))],
      () => [1, setColumn(sentence, id, "feats", or(["NumType=Card Number=Sing", "Case=Nom,Acc,Nom|Case=Gen"]))],
      () => [1, toggleFeature(sentence, id, pick(["Number=Plur", "Number[psor]=Sing", "NumForm=Word"]))],
      () => [1, cuts.splitWord(sentence, id, or([halves]), !below(3))],
      () => [1, cuts.joinWords(sentence, id)],
      () => [1, ...cuts.splitSentence(sentence, id, freeId("new", doc.sentences), UD)],
      () => [2, cuts.joinSentences(sentence, doc.sentences[index + 1])],
      () => [1, markChecked(doc.sentences, index, UD)],
    ]);
    attempt(() => doc = replaceSentences(doc, index, ...edit()));
  }
  [...doc.sentences.keys()].forEach(check);
  const edited = takenAway(doc);
  for (let [index, sentence] of doc.sentences.entries()) {
    for (let problem, tries = 0; ([problem] = problemsOf(sentence, UD)).length && tries < 500; tries += 1) {
      const {id, head} = pick(problem.words);
      const root = wordsOf(sentence).find((word) => word.head === "0" && word.id !== id);
      if (/head|cycle|root/.test(problem.text.split(":")[0])) {
        sentence = setHead(sentence, id, root?.id ?? "0", UD);
      } else if (/^No valid label/.test(problem.text)) {
        sentence = setColumn(sentence, id, "deprel", head === "0" ? "root" : "dep");
      } else {
        sentence = setColumn(sentence, id, "upos", "X");
        for (const column of ["xpos", "feats"]) sentence = setColumn(sentence, id, column, "");
      }
    }
    doc = replaceSentences(doc, index, 1, sentence);
    check(index);
  }
  return {edited, mended: downloadOf(doc, UD)};
}

const ACTIONS = {
  edit: ({sources = [PLAIN, ENHANCED, BARE], seeds}) =>
    sources.flatMap((text) => Array.from({length: seeds}, (_, seed) => editAtRandom(text, seed, 1 + seed * 7 % 40))),
  reshape: ({sources = [ENHANCED, GAPS], seeds}) =>
    sources.flatMap((text) => Array.from({length: seeds}, (_, seed) => reshapeAtRandom(text, seed, 1 + seed % 12))),
  fingerprint: ({source}) => openFile("a.conllu", source).sentences.map(fingerprint),
  rewrite: ({sources}) => sources.map((source) => write(openFile("a.conllu", source).sentences)),
  curl: ({url, body}) => curlOf(url, body, true),
};

const asked = await json(process.stdin);
console.log(JSON.stringify(ACTIONS[asked.action](asked)));
