import {differs, drawTree} from "./tree.js";

const byId = (id) => document.getElementById(id);
let latest = 0;

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), {className});
  node.append(...children);
  return node;
}

function say(message) {
  Object.assign(byId("message"), {textContent: message, hidden: !message});
}

async function call(path, body) {
  const token = byId("token").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: token ? {Authorization: `Bearer ${token}`} : {},
    body: body && JSON.stringify(body),
  });
  byId("login").hidden = response.status !== 401;
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error(token ? "That token was refused." : "This server needs a token.");
  const refusal = await response.json().catch(() => ({detail: `The server answered ${response.status}. Try again.`}));
  throw new Error(refusal.detail);
}

// An event handler that shows whatever goes wrong.
function reporting(action) {
  return (argument) => {
    argument?.preventDefault?.();
    say("");
    action(argument).catch((error) => say(error.message));
  };
}

function describe(card) {
  const [split, scores] = ["test", "dev"].map((name) => [name, card.scores[name]]).find(([, found]) => found) ?? [];
  return [
    card.model,
    card.family,
    card.synthetic ? "synthetic: it knows no real language" : scores && `${split} LAS ${scores.las.toFixed(1)}`,
  ].filter(Boolean).join(" · ");
}

async function showNeighbours(section, domain, word) {
  const found = await call("v1/neighbours", {domain, word: word.form, count: 8});
  const row = (title, list) => [
    element("dt", "", title),
    element("dd", "", list.map((neighbour) => neighbour.word).join(", ") || "It has no such vector."),
  ];
  section.querySelector(".neighbours")?.remove();
  section.append(element("dl", "neighbours",
    ...row(`Near “${word.form}” in the pretrained vectors`, found.initial),
    ...row(`Near “${word.form}” as the parser sees it`, found.mapped)));
}

function drawSentence(card, words, unmapped) {
  const section = element("section", "card");
  const onWord = reporting((word) => showNeighbours(section, card.domain, word));
  const figure = (title, note, shown, others) => element("figure", "",
    element("h2", "", title, element("small", "", note)),
    element("div", "scroll", drawTree(shown, others, onWord)));
  if (unmapped) {
    const count = words.filter((word, index) => differs(word, unmapped[index])).length;
    const note = ["The same tree.", "1 arc differs."][count] ?? `${count} arcs differ.`;
    section.append(
      figure("With the mapper", "Click a word for its neighbours.", words, unmapped),
      figure("Without the mapper", note, unmapped, words));
  } else {
    section.append(figure("Tree", "This model has no mapper.", words, words));
  }
  return section;
}

async function parse() {
  const turn = ++latest, request = {text: byId("text").value, domain: byId("domain").value};
  const [listed, mapped, unmapped] = await Promise.all([
    call("v1/models"), call("v1/parse", request), call("v1/parse", {...request, mapper: false}),
  ]);
  if (turn !== latest) return;
  const card = listed.models.find((found) => found.domain === mapped.domain);
  if (mapped.model !== unmapped.model || mapped.model !== card.model) return parse();  // A swap came between them.
  byId("about").textContent = describe(card);
  byId("legend").hidden = !mapped.sentences.length;
  byId("trees").replaceChildren(...mapped.sentences.map(
    (sentence, index) => drawSentence(card, sentence.words, card.mapper && unmapped.sentences[index].words)));
}

async function start() {
  const {models} = await call("v1/models");
  byId("domain").replaceChildren(...models.map((card) => new Option(card.domain)));
  byId("ask").hidden = false;
  await parse();
}

byId("login").onsubmit = reporting(start);
byId("ask").onsubmit = byId("domain").onchange = reporting(parse);
byId("text").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("ask").requestSubmit();
  }
};
reporting(start)();
