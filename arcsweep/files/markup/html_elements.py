"""What each element of HTML means for the text. One that is not named here is inline, and so leaves no trace."""


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# These end a sentence where they open and where they close.
BLOCKS = _names(
    "address article aside blockquote body button caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol p pre search section "
    "select summary table tbody td textarea tfoot th thead tr ul xmp"
)
# These stand in a line like a word, so they part the words on each side.
OBJECTS = _names("audio canvas embed iframe img input math object svg video")
# The content of these is code, data, or a stand-in for something else. Among them is all that a head may hold.
WITHOUT_TEXT = OBJECTS | _names(
    "datalist listing noembed noframes noscript pre rp rt script select style template textarea title xml xmp"
)
# These have no content and no end tag.
VOID = _names("area base br col embed hr img input link meta param source track wbr")
# For each element whose end tag may be left out, the elements that end it by opening.
ENDED_BY = {
    "p": BLOCKS - _names("button select textarea"),
    "li": _names("li"),
    "dd": _names("dd dt"),
    "dt": _names("dd dt"),
    "td": _names("td th tr"),
    "th": _names("td th tr"),
    "tr": _names("tr"),
    "rp": _names("rb rp rt"),
    "rt": _names("rb rp rt"),
}
