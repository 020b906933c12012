"""Example trees, as a browser lays them out."""

from arcsweep.evaluation.analysis.records import Shown, ShownArcs
from dashboards.report.drawings import TreeDrawing
from dashboards.report.markup import Markup

ORANGE = "rgb(194, 65, 12)"
# For each arc: its label, the words under its two ends, and how its line and its label look.
READ = """tree => {
  const words = [...tree.querySelectorAll('b, mark')].slice(0, 5).map(one => one.getBoundingClientRect());
  const under = x => 1 + words.findIndex(box => box.left - 8 <= x && x <= box.right + 8);
  return [...tree.querySelectorAll('i')].map(arc => {
    const box = arc.getBoundingClientRect(), style = getComputedStyle(arc), tip = getComputedStyle(arc, '::after');
    const [word, head] = parseFloat(tip.left) < 0 ? [box.left, box.right] : [box.right, box.left];
    const above = style.borderTopWidth == '0px' ? 0 : under(head);
    return [under(word), above, arc.textContent, style.borderLeftStyle, style.color];
  });
}"""


def test_arcs_join_their_words_and_a_wrong_head_or_label_is_marked(browser):
    gold = ShownArcs(heads=[2, 0, 4, 2, 2], labels=["nsubj:pass", "root", "det", "obj", "punct"])
    parse = ShownArcs(heads=[2, 0, 1, 2, 4], labels=["nsubj", "root", "det", "iobj", "dep"])
    words = ["我们", "Donaudampfschifffahrt", "a", "<b>", "."]
    sentence = Shown(words=words, scored=[True] * 4 + [False], gold=gold, systems=[parse])
    with browser.new_page() as page:
        page.set_content(Markup.render("trees.html", drawings=[TreeDrawing(sentence, ["Ours"], [3], "")]).html)
        arcs = page.locator(".tree").evaluate(READ)
        assert page.locator(".tree b, .tree mark").all_text_contents() == words * 2
    both = [(1, 2, "nsubj", "solid", False), (2, 0, "root", "solid", False)]
    assert [(*arc, colour == ORANGE) for *arc, colour in arcs] == [
        *(*both, (3, 4, "det", "solid", False), (4, 2, "obj", "solid", False)),
        *(*both, (3, 1, "det", "dashed", False), (4, 2, "iobj", "solid", True)),
    ]
