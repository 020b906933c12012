"""What the tests of the page do in a browser, and the model-written sentences that they do it with."""

import re
from contextlib import suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from arcsweep.annotation.provenance import fingerprint
from arcsweep.annotation.sentence import LEMMA
from arcsweep.conllu import read
from tests.validator import is_valid

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 667}
WIDTHS = pytest.mark.parametrize("size", [pytest.param(DESKTOP, id="desktop"), pytest.param(PHONE, id="phone")])
LONG = "We were told that the small shop near the old station would open again soon after its owner came home ."
MARKUP = "<img src=x onerror=alert(1)> & </svg>"
PICKED = """\
# sent_id = a
# pick_score = 0.412
# text = they pupana thevemere near a peruge
1 they they PRON PRP _ 2 nsubj _ Note=mine
2 pupana pupana VERB VBD Tense=Past 0 root _ _
3 thevemere thevemere NOUN NN Number=Sing 2 obj _ _
4 near near ADP IN _ 6 case _ _
5 a a DET DT _ 6 det _ _
6 peruge peruge NOUN NN Number=Sing 2 obl _ _

# sent_id = b
# pick_score = 0.523
# text = we gegeto
1 we we PRON PRP _ 0 root _ _
2 gegeto gegeto VERB VBD _ 1 dep _ _

"""
PICKED = re.sub(r"(?m)^\d.*", lambda line: line[0].replace(" ", "\t"), PICKED)


def as_signed(block):
    """The sentence as a parser writes it."""
    words = [line.split("\t") for line in block.splitlines() if line[0] != "#"]
    return block.replace("\n1\t", f"\n# parsed = {fingerprint(words)}\n1\t") + "\n\n"


UNSIGNED, PICKED = PICKED, "".join(map(as_signed, PICKED.strip().split("\n\n")))

MANY_PICKED = "".join(PICKED.replace("sent_id = ", f"sent_id = {copy}") for copy in range(11))
WAIT = 60_000  # Milliseconds, for a loaded machine.
expect.set_options(timeout=WAIT)


def is_firefox(page):
    return page.context.browser.browser_type.name == "firefox"


class Visit:
    """One tab, and what a user does in it."""

    def __init__(self, page, folder):
        self.page, self.folder, self.cards = page, folder, page.locator("article")
        self.drafts = page.locator("#draft-list li")

    def settle(self):
        expect(self.page.locator("#sentences[aria-busy=false]")).to_be_attached()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(label=option)
        self.settle()

    def submit(self, text):
        self.page.get_by_label("Text to parse").fill(text)
        self.button("Parse").click()

    def parse(self, text):
        self.submit(text)
        self.settle()

    def open(self, name, content, shown=None):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.page.locator("#file").set_input_files(self.folder / name)
        expect(self.page.locator("main")).to_contain_text(shown or name)
        self.settle()

    def word(self, sentence, word, side=0):
        """Both are counted from 1."""
        return self.page.locator(f'.word[data-key="{sentence - 1}/{side}/{word - 1}"]')

    def keys(self, keys):
        """Names of keys with spaces between. What follows an apostrophe is typed, with a space for each `+`."""
        for key in keys.split():
            if key.startswith("'"):
                self.page.keyboard.type(key[1:].replace("+", " "))
            else:
                self.page.keyboard.press(key)

    def tab_to(self, target, key="Tab"):
        node = target.element_handle()
        for _ in range(60):
            if node.evaluate("node => node === document.activeElement"):
                return
            self.keys(key)
        pytest.fail(f"{key} does not reach {target}")

    def saved(self, action=None, valid=True):
        """Every CoNLL-U file must pass the validator, unless the test has opened or made one that cannot."""
        download = self._download_in_firefox if is_firefox(self.page) else self._download_in_chromium
        path = download(action or self.button("Download CoNLL-U").click)
        if valid and path.suffix == ".conllu":
            assert is_valid(path.read_text(encoding="utf-8-sig"))
        return path

    def _download_in_chromium(self, action):
        with self.page.expect_download() as download:
            action()
        download.value.save_as(path := self.folder / "downloads" / download.value.suggested_filename)
        return path

    def _download_in_firefox(self, action):
        """Playwright is not told of these downloads, so the browser's folder is watched."""
        arrivals = self.page.context.browser.downloads
        action()
        for _ in range(WAIT // 50):
            files = list(arrivals.iterdir())
            with suppress(FileNotFoundError):  # A file that is on its way may be renamed.
                if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
                    (self.folder / "downloads").mkdir(exist_ok=True)
                    return files[0].replace(self.folder / "downloads" / files[0].name)
            self.page.wait_for_timeout(50)
        return pytest.fail("nothing was downloaded")

    def set_lemma(self, sentence, word, lemma):
        self.page.bring_to_front()
        self.word(sentence, word).click()
        self.keys(f"m '{lemma} Enter")

    def lemmas(self):
        """Of each sentence's second word, in the download."""
        return [sentence.words[1][LEMMA] for sentence in read(self.saved())]

    def asks_before_closing(self):
        return not self.page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def wait_until_stored(self):
        self.page.wait_for_function("() => dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def assert_in_view(self, target):
        """Nothing covers it either."""
        expect(target).to_be_in_viewport(ratio=0.99)
        target.click(trial=True)

    def assert_accessible(self):
        found = Axe().run(self.page).response["violations"]
        assert [(one["id"], [node["html"] for node in one["nodes"][:3]]) for one in found] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def conllu_of(sentence):
    words = enumerate(sentence.split(), 1)
    return "".join(f"{number}\t{form}\t_\tX\t_\t_\t{number - 1}\tdep\t_\t_\n" for number, form in words)
