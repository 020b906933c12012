// Keeps the enhanced graph, which is the DEPS column, in step with corrections to the tree.

import {isRange, itemsOf, joinItems} from "./sentence.js";

export const withoutSubtype = (label) => label.split(":", 1)[0];
export const hasEnhancedArcs = (row) => row.deps.includes(":");

// Returns a [head, label] for each of a row's enhanced arcs.
export function enhancedArcsOf(row) {
  if (!hasEnhancedArcs(row)) return [];
  return itemsOf(row.deps).map((item) => item.split(/:(.*)/, 2));
}

// Returns a number by which ids sort. The empty node 3.2 comes after 3.1 and before 3.10.
function sortKey(id) {
  const [word, emptyNode = 0] = id.split(".").map(Number);
  return word + emptyNode / 1000;
}

function byHeadThenLabel([firstHead, firstLabel], [secondHead, secondLabel]) {
  const byHead = sortKey(firstHead) - sortKey(secondHead);
  if (byHead) return byHead;
  if (firstLabel > secondLabel) return 1;
  return firstLabel < secondLabel ? -1 : 0;
}

// Sets a row's enhanced arcs, in UD's order. Repeats, loops and arcs with no head are dropped.
export function withEnhancedArcs(row, arcs) {
  const valid = arcs.filter(([head]) => head && head !== row.id);
  const items = valid.sort(byHeadThenLabel).map((arc) => arc.join(":"));
  return {...row, deps: joinItems([...new Set(items)])};
}

// Returns the word with another basic arc. If its enhanced arcs hold a copy of the old one, that moves too.
export function withBasicArc(word, head, deprel) {
  const moved = {...word, head, deprel};
  if (head !== word.head) delete moved.confidence;
  if (!hasEnhancedArcs(word)) return moved;
  const arcs = enhancedArcsOf(word).map(([oldHead, oldLabel]) => {
    const isCopy = oldHead === word.head && withoutSubtype(oldLabel) === withoutSubtype(word.deprel);
    if (!isCopy) return [oldHead, oldLabel];
    return [head, deprel === word.deprel ? oldLabel : deprel];
  });
  return withEnhancedArcs(moved, arcs);
}

// Returns a tree's rows with as many of the basic arcs added to the graph as it needs to reach every node.
export function connectGraph(rows) {
  const mended = new Map();
  const reached = new Set(["0"]);
  let unreached = rows.filter((row) => !isRange(row));
  while (unreached.length) {
    const next = unreached.filter((row) => enhancedArcsOf(row).some(([head]) => reached.has(head)));
    if (!next.length) {
      // If no basic arc leads on either, as with an empty node, the first such node hangs from the root.
      const word = unreached.find((row) => reached.has(row.head));
      const node = word ?? unreached[0];
      const arc = word ? [word.head, word.deprel] : ["0", "root"];
      mended.set(node.id, withEnhancedArcs(node, [...enhancedArcsOf(node), arc]));
      next.push(node);
    }
    for (const row of next) reached.add(row.id);
    unreached = unreached.filter((row) => !reached.has(row.id));
  }
  return rows.map((row) => mended.get(row.id) ?? row);
}
