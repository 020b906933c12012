"""The text that is found in HTML and Markdown, and its places in the source."""

import pytest

from arcsweep.files.markup import MarkupFormat, visible_text

# In the expected texts, ¶ is a blank line.
HTML = {
    "entities": ("Caf&eacute; &amp; AT&T &copy2024 &#8364;5&nbsp;each &#x1F600;", "Café & AT&T ©2024 €5 each 😀"),
    "inline markup": ("<p>It is <b>un</b><i>believ</i>able<wbr>, <a href='x>y'>no</a>?", "It is unbelievable, no?"),
    "head": ("<!DOCTYPE html><head><title>No</title><style>p{}</style><meta a=b><body>Yes", "Yes"),
    "script and comment": ("A<script>if (a<b) x('<p>No')</script> <!-- <p>No -->b<noscript>No</noscript>", "A b"),
    "code": ("Run <code>ls</code><pre><code>rm x</code></pre>now", "Run ls¶now"),
    "blocks": ("<h1>Title</h1>Text<ul><li>One<li>Two</ul><div>End", "Title¶Text¶One¶Two¶End"),
    "table": ("<table><tr><th>A<th>B<tr><td>1<td>2</table>", "A¶B¶1¶2"),
    "image": ("a<img alt=No src=x>b<svg><text>No</text></svg>c", "a b c"),
    "links": ("<a>Home</a><a>About</a> <a>un</a>tied", "Home About untied"),
    "breaks": ("a<br>\nb<BR/> <br>c", "a\nb¶c"),
    "line ends": ("<p>a\r\n\r\n  b\rc\n</p>\r\n", "a b c"),
    "hidden": ("<p hidden>No<p>a <span style='DISPLAY: none'>No<br></span>b<select><option>No</select>", "a b"),
    "ruby": ("<ruby>漢<rp>(<rt>kan<rp>)</ruby>字", "漢字"),
    "left open": ("<div><pre>No</div>a <b>b</i></span> c</p>d", "a b c¶d"),
    "stray signs": ("1 < 2 > 0 &; &#; <3 &", "1 < 2 > 0 &; &#; <3 &"),
    "saved by Word": ("<![if !x]>a<![endif]> <![odd[ y ]]>b<o:p></o:p><xml>No</xml><?php ?>", "a b"),
}
MARKDOWN = {
    "inline markup": ("It is **un**believ*able*, ~~no~~ 2*3 a_b \\*x", "It is unbelievable, no 2*3 a_b *x"),
    "entities": ("Café &amp; AT&T&nbsp;&#8364;", "Café & AT&T €"),
    "links": ('[a](x "No") [b][r] <http://c.d> ![No ![No](y)](x) e\n\n[r]: http://no', "a b http://c.d e"),
    "code": ("Run `` `ls`  -l ``.\n```sh\nno\n```\n\n    no\n\nEnd", "Run `ls` -l.¶End"),
    "blocks": ("# A #\nB\nc\n***\nD\n===\n- e\n  - f\n1. [x] g\n> h\n> i", "A¶B c¶D¶e¶f¶g¶h i"),
    "table": ("|a|b\\|c|\n|-|-|\n|`d\\|e`|f<br>g|", "a¶b|c¶d|e¶f\ng"),
    "front matter": ("---\r\ntitle: Nö\r\n\r\nb: 2\r\n---\r\nYes", "Yes"),
    "TOML front matter": ("+++\ntitle = 1\n+++\nYes", "Yes"),
    "rules": ("---\n\nA\n\n---\nB\n---\n", "A¶B"),
    "breaks": ("a  \nb\\\r\nc\r\nd\r\r- e\r- f", "a\nb\nc d¶e¶f"),
    "HTML": ("> <div>a &amp;\n> b</div>\n\n<!-- no\n\nno -->\n<script>\nno\n</script>\n\nc<b>d</b>", "a & b¶cd"),
    "a tag in prose": ("Add a <script> tag.\n\nYes", "Add a tag.¶Yes"),
    "notes": ("> [!NOTE]\n> A[^1].\n\n[^1]: B", "A.¶B"),
    "dollars": ("$5-$6, $$ or $$$\n\n$$\nx^2\n$$\n\nEnd", "$5-$6, $$ or $$$¶End"),
}


@pytest.mark.parametrize(("source", "expected"), HTML.values(), ids=HTML)
def test_the_text_of_html(source, expected):
    assert str(visible_text(source, MarkupFormat.HTML)).replace("\n\n", "¶") == f"{expected}¶"


@pytest.mark.parametrize(("source", "expected"), MARKDOWN.values(), ids=MARKDOWN)
def test_the_text_of_markdown(source, expected):
    assert str(visible_text(source, MarkupFormat.MARKDOWN)).replace("\n\n", "¶") == f"{expected}¶"


@pytest.mark.parametrize(
    ("markup", "source", "spellings"),
    [
        ("html", "<p a='a'>😀 a\r\nCaf&eacute; <b>b</b>c &copy1", ["😀", "a", "Caf&eacute;", "b</b>c", "&copy1"]),
        ("markdown", "---\né: 1\n---\n> 😀 [é](é)\r\n> `` ` `` **a**b \\*", ["😀", "é", "`", "a**b", "*"]),
        ("markdown", "é\n\n- <div>\r\n  &eacute; x</div>", ["é", "&eacute;", "x"]),
    ],
    ids=range(3),
)
def test_each_word_is_found_in_the_source(markup, source, spellings):
    visible = visible_text(source, MarkupFormat(markup))
    text = str(visible)
    found = []
    end = 0
    for word in text.split():
        start = text.index(word, end)
        end = start + len(word)
        found.append(source[slice(*visible.source_range(start, end))])
    assert found == spellings
