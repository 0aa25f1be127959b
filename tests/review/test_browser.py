"""The page in Chromium. Without `chromium` and `chromedriver` on the PATH, these tests fail."""

import base64
import os
import shutil
import threading

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from waitress import wasyncore

from cefito_core.bundle.folder import read_manifest
from cefito_core.review.app import create_app
from cefito_core.review.server import listen
from tests.review.workshop import DOOR, JAMMED, JIG, NOTES, NUT, VALVE

pytestmark = pytest.mark.xdist_group("browser")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,1600"
)
DROP = """
const [target, content] = arguments, files = new DataTransfer();
files.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], "now.png"));
target.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true, cancelable: true}));
"""


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "Install Chromium: apt-get install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


class Page:
    def __init__(self, browser, port):
        self.browser, self.address = browser, f"http://127.0.0.1:{port}"

    def open(self, path):
        self.browser.get(self.address + path)

    def all(self, selector, within=None):
        return (within or self.browser).find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [element.get_attribute("textContent").strip() for element in self.all(selector)]

    def wait(self, condition):
        return WebDriverWait(self.browser, 60, 0.05).until(condition)

    def submit(self, card, button):
        (found,) = (one for one in self.all(".card") if card in one.text)
        self.browser.execute_script("window.old = true")
        found.find_element(By.XPATH, f".//button[starts-with(., '{button}')]").click()
        self.wait(lambda one: one.execute_script("return !window.old && document.readyState == 'complete'"))

    def answer(self):
        """Of the page `Try`."""
        self.wait(lambda _: self.all("#result[aria-busy=false]"))
        return " ".join(self.texts(".banner, .error")[0].split()), self.texts(".plan b")

    def shows(self, selector):
        """The number of pictures, once all have loaded."""
        pictures = self.all(selector)
        self.wait(lambda _: all(one.get_property("naturalWidth") for one in pictures))
        return len(pictures)


@pytest.fixture
def page(browser, workshop):
    server = listen(create_app(workshop.bundle, workshop.data), 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    yield Page(browser, server.effective_port)
    faults = [entry["message"] for entry in browser.get_log("browser") if "409" not in entry["message"]]
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
    thread.join(10)
    assert not faults


def test_the_cell_and_the_skills_are_shown_with_their_pictures_and_names_as_text(page):
    page.open("/")
    assert set(page.texts(".drawing title")) == {"bolt", NUT, "door", "valve", "table", "jig"}
    assert page.shows(f".thumbnails img[alt^='the {NUT} is']") == 2

    page.open("/skills")
    assert f"After “{JAMMED}”, the door is closed." in page.texts(".sentence")
    (condition,) = (one for one in page.all(".condition") if "The door must be open." in one.text)
    condition.click()
    assert page.shows(".condition[open] img") == 2
    assert "Line 3: before “move bolt to jig”" in condition.text
    assert not page.all("main b, main i, img[src=x]")


def test_answers_from_two_tabs_reach_the_file_and_the_bundle_and_a_contradicted_one_does_not(page, workshop):
    page.open("/questions")
    assert page.texts(".open h2") == [DOOR, VALVE, JIG]
    first = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    page.open("/questions")
    page.submit(JIG, "Yes")
    page.browser.close()
    page.browser.switch_to.window(first)
    page.submit(VALVE, "No")

    assert page.texts(".open h2") == [DOOR]
    assert page.texts(".answered [aria-pressed=true]") == ["No, only a habit", "Yes, it is a rule"]
    saved, manifest = workshop.skills.read_text(), read_manifest(workshop.bundle)
    assert saved.startswith(NOTES)
    assert manifest.knowledge.regardless_of == {"open door": ("close valve",)}
    assert "move bolt to jig" in manifest.knowledge.not_while | manifest.knowledge.needs

    page.submit(DOOR, "Yes")
    assert "ran all the same in steps.csv, line 9" in page.texts(".error")[0]
    assert (workshop.skills.read_text(), read_manifest(workshop.bundle)) == (saved, manifest)


def test_a_doubtful_step_is_relabelled_failed_or_left_out(page, workshop):
    def row():
        return workshop.table.read_text().splitlines()[10]

    page.open("/steps")
    assert page.shows(".step .pair img") == 2
    assert page.texts("nav .count") == ["3", "1"]
    page.submit("Line 11", "Relabel")
    assert row() == "tuesday,close valve,tuesday3.png,tuesday4.png"
    assert (page.texts("nav .count"), page.texts(".step .tag")) == (["3"], ["relabelled"])
    for button, outcome in (("Mark as failed", "failed"), ("Leave out", "left out"), ("Keep", "")):
        page.submit("Line 11", button)
        assert row() == f"tuesday,close valve,tuesday3.png,tuesday4.png,{outcome}"


def test_a_dropped_picture_and_a_goal_give_a_plan_or_a_refusal(page, workshop):
    def drop(selector, content):
        page.browser.execute_script(DROP, page.all(selector)[0], base64.b64encode(content).decode())

    page.open("/try")
    drop("#result", workshop.picture("now").read_bytes())
    assert page.answer() == ("Now give a goal.", [])
    assert page.texts(".chip.holds") == ["table", "table", "closed", "closed"]

    page.all(".chip[title='the bolt is in the jig']")[0].click()
    assert page.answer() == ("Planned, with 100% confidence.", ["open door", "move bolt to jig"])
    assert (sorted(page.texts(".drawing .number")), len(page.all(".drawing .move"))) == (["1", "2"], 1)

    page.all("#clear")[0].click()
    page.answer()
    for mark in (f".object[data-name='{NUT}']", ".place[data-name=jig]"):
        page.all(f"{mark} text")[0].click()
    assert page.answer()[1] == ["open door", f"move {NUT} to jig"]

    page.all("#clear")[0].click()
    drop("#goal", workshop.picture("goal", valve="open").read_bytes())
    assert page.answer()[1] == ["open valve"]

    page.all("[name=start-0]")[0].send_keys(str(workshop.picture("hand", valve="covered")))
    banner, steps = page.answer()
    assert banner.startswith("Refused.") and "valve" in banner and not steps

    drop("#result", b"not a picture")
    assert page.answer()[0].startswith("'now.png' is damaged")
