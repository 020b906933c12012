// Where a tree's words and arcs go, from left to right.

const WORD_GAP = 12, LABEL_ROOM = 20;

// Each as {index, from, to}, by the places of its words, the shortest first.
function spansOf(words) {
  return words.map((word, index) => ({index, head: word.head - 1}))
    .filter(({index, head}) => words[head] && head !== index)
    .map(({index, head}) => ({index, from: Math.min(index, head), to: Math.max(index, head)}))
    .sort((a, b) => (a.to - a.from) - (b.to - b.from));
}

// Each arc runs one level above the shorter arcs that it overlaps. The root's arrow starts at the `top`.
export function levelsOf(words) {
  const tallest = words.map(() => 0), levels = new Map();
  for (const {index, from, to} of spansOf(words)) {
    levels.set(index, 1 + Math.max(...tallest.slice(from, to)));
    tallest.fill(levels.get(index), from, to);
  }
  return {levels, top: 1 + Math.max(...tallest)};
}

// One set of columns for all these trees of the same words. A long label widens only the gaps under its own arc.
export function columnsOf(trees, wordWidth, labelWidth) {
  const widths = trees[0].map((_, index) => WORD_GAP + Math.max(...trees.map((words) => wordWidth(words[index]))));
  const gaps = widths.slice(1).map((width, index) => (widths[index] + width) / 2);
  for (const words of trees) {
    for (const {index, from, to} of spansOf(words)) {
      const lack = labelWidth(words[index]) + LABEL_ROOM - gaps.slice(from, to).reduce((sum, gap) => sum + gap);
      for (let gap = from; gap < to && lack > 0; gap += 1) gaps[gap] += lack / (to - from);
    }
  }
  const margin = (index) => Math.max(widths.at(index), ...trees.map((words) => labelWidth(words.at(index)))) / 2 + 2;
  const centres = [margin(0)];
  for (const gap of gaps) centres.push(centres.at(-1) + gap);
  return {centres, width: Math.ceil(centres.at(-1) + margin(-1))};
}
