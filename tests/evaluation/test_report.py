import base64
from html.parser import HTMLParser

from cefito_core.data.media.pictures import decode_picture
from cefito_core.evaluation.report import confidence_bins, worst_mistakes, write_report
from cefito_core.evaluation.summary import summarise
from tests.data.files import number_of
from tests.evaluation.scripted import ScriptedPlanner, evaluate


class Page(HTMLParser):
    def __init__(self, evaluation, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        write_report(evaluation, summarise(evaluation), path)
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_its_mistakes_pictures_and_names_stay_text(tmp_path):
    name = "<script>{{ 7*7 }}</script> & 開"
    episodes = {"learned": (0, "a", ""), "right": (10, "a", ""), name: (20, [name], "")}
    page = Page(evaluate(tmp_path, ScriptedPlanner(), episodes), tmp_path / "report.html")
    assert "script" not in page.tags
    assert page.text.count(name) == 4  # A note, the table of actions, and the mistake's episode and step.
    assert "demonstrated in 50.0% of windows" in page.text
    pictures = [
        base64.b64decode(address.removeprefix("data:image/jpeg;base64,")) for address in page.addresses
    ]
    assert [number_of(decode_picture(picture)) for picture in pictures] == [20, 21]


def test_a_page_for_one_right_window_and_no_baselines(tmp_path):
    page = Page(evaluate(tmp_path, ScriptedPlanner(), {"new": (0, "a", "")}), tmp_path / "report.html")
    assert "There are none." in page.text


def test_sure_mistakes_come_first_and_confidence_is_binned(tmp_path):
    answers = {(10, 11): ("b", 0.4), (20, 21): ("b", 0.95), (30, 31): ("b", 0.6), (40, 41): ("a", 1.0)}
    episodes = {str(first): (first, "a", "") for first, _ in answers}
    scored = evaluate(tmp_path, ScriptedPlanner(answers), episodes).scored
    assert [mistake.window.episode.name for mistake in worst_mistakes(scored)] == ["20", "30", "10"]
    bins = [(row["low"], row["windows"], row["success_rate"]) for row in confidence_bins(scored)]
    assert bins == [(0.4, 1, 0), (0.6, 1, 0), (0.9, 2, 50)]


def test_a_possible_shortcut_ranks_below_a_step_that_was_never_shown(tmp_path):
    planner = ScriptedPlanner({(10, 12): ("a", 1.0), (20, 22): ("ac", 0.6)})
    scored = evaluate(tmp_path, planner, {"short": (10, "ab", ""), "odd": (20, "ab", "")}).scored
    whole = [case for case in scored if len(case.shown) == 2]
    assert [mistake.window.episode.name for mistake in worst_mistakes(whole)] == ["odd", "short"]
