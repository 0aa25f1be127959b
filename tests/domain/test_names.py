import json
from pathlib import Path

import pytest

from cefito_core.domain.names import parse_names


def parsed(*names):
    return parse_names(names)


@pytest.mark.parametrize(
    ("name", "subject", "source", "preposition", "destination"),
    [
        ("Put the small brass washer in the left tray.", "small brass washer", "", "in", "left tray"),
        ("move cup from A to B", "cup", "A", "to", "B"),
        ("move the cup onto the shelf from the sink", "cup", "sink", "on", "shelf"),
        ("grab a nut out of the jar, then lay it on top of the jig", "nut", "jar", "on", "jig"),
        ("pick up the pen on the desk and put it in the pot", "pen", "desk", "in", "pot"),
        (
            "put the salt and pepper on the tray next to the jug",
            "salt and pepper",
            "",
            "on",
            "tray next to the jug",
        ),
        ("put the cap in the box with the left hand", "cap", "", "in", "box"),
        ("put_hex_nut_into_bin_2", "hex_nut", "", "in", "bin_2"),
        ("put-hex-nut-on-mat", "hex-nut", "", "on", "mat"),
        ("put the t-shirt in the basket", "t-shirt", "", "in", "basket"),
        ("PutHexNutInLeftTray", "HexNut", "", "in", "LeftTray"),
        ("move(hex_nut, jar, jig)", "hex_nut", "jar", "to", "jig"),
        ("put_on(a, b)", "a", "", "on", "b"),
        ("pick_and_place(object='cup', target='tray')", "cup", "", "to", "tray"),
        ("set_heater(-2.5)", "heater", "", "to", "-2.5"),
        ("slide the red block left", "red block", "", "to", "left"),
        ("Tasse ins Regal | put the cup on the shelf", "cup", "", "on", "shelf"),
        ("open left bin", "left bin", "", "", ""),
        ("open the lid on the left bin", "lid on the left bin", "", "", ""),
        ("fill A", "A", "", "", ""),
        ("load the chuck", "chuck", "", "", ""),
        ("turn on the lamp", "lamp", "", "", ""),
        ("turn the lamp off", "lamp", "", "", ""),
        ("lamp_on", "lamp", "", "", ""),
        ("open the drawer and put the bowl in the sink", "", "", "", ""),
        ("sunshine please", "", "", "", ""),
        ("?!", "", "", "", ""),
        ("", "", "", "", ""),
    ],
)
def test_one_name_alone_gives_its_roles(name, subject, source, preposition, destination):
    (phrase,) = parsed(name)
    found = (phrase.subject, phrase.source, phrase.preposition, phrase.destination)
    assert found == (subject, source, preposition, destination)
    assert sorted(phrase.arguments) == sorted(filter(None, (subject, source, destination)))
    assert phrase.template.split().count("_") == len(phrase.arguments)


@pytest.mark.parametrize(
    ("take", "put"),
    [
        ("pick up the bread", "place it on the mat"),
        ("pick(bread)", "place(mat)"),
        ("grasp bread", "drop on mat"),
        ("take bread from A", "set it down on the mat"),
        ("lift_bread", "place_mat"),
    ],
)
def test_picking_and_placing_apart(take, put):
    take, put = parsed(take, put)
    assert (take.takes, take.implicit, take.subject, take.destination) == (True, False, "bread", "")
    assert (put.takes, put.implicit, put.subject, put.destination) == (False, True, "", "mat")


def test_lifting_holds_nothing_where_nothing_is_put_down():
    assert not any(phrase.takes for phrase in parsed("lift the lid", "lower the lid", "take the cap off"))


def test_a_template_is_shared_whatever_the_arguments_and_their_articles():
    phrases = parsed("Put an apple on the mat.", "Put the big red box on spot 2.", "Put the box in the bin.")
    assert [phrase.template for phrase in phrases] == ["put _ on _", "put _ on _", "put _ in _"]


def test_a_destination_is_spelled_as_the_subject_that_it_is():
    first, second = parsed("stack red block on blue", "stack Blue block on the Red Block")
    assert (first.destination, second.destination) == (second.subject, first.subject)


def test_results_are_shared_only_where_the_outcome_is():
    groups = [
        ["move cup from sink to shelf", "move cup from the table to shelf", "Put the cup on the shelf."],
        ["put the cup under the shelf"],
        ["put cup in box", "put cup into box using the left gripper"],
        ["put cup on box"],
        ["pour cup into box"],
        ["take cup from sink", "pick up the cup"],
        ["turn dial to -1"],
        ["turn dial to 1"],
        ["switch on fan", "switch the fan on"],
        ["switch off fan"],
        ["go to cell 1 12"],
        ["go to cell 11 2"],
    ]
    result = {
        phrase.name: phrase.result for phrase in parse_names([name for group in groups for name in group])
    }
    assert [len({result[name] for name in group}) for group in groups] == [1] * len(groups)
    assert len(set(result.values())) == len(groups)


@pytest.mark.parametrize(
    ("names", "spelled"),
    [
        (["Put the nut in the bin."], "Put the oil can in the top shelf."),
        (["put a nut in the bin", "put a nut on top shelf"], "put an oil can on top shelf"),
        (["put_nut_in_bin"], "put_oil_can_in_top_shelf"),
        (["PutNutInBin"], "PutOilCanInTopShelf"),
        (["PUT NUT IN BIN"], "PUT OIL CAN IN TOP SHELF"),
        (["move(nut, jar, bin)"], "move(oil_can, jar, top_shelf)"),
        (["place it in the bin"], "place it in the top shelf"),
    ],
)
def test_a_new_pairing_is_spelled_in_the_same_style(names, spelled):
    assert parse_names(names)[0].spell(subject="oil can", destination="top shelf") == spelled


def test_both_languages_are_spelled_or_the_untranslatable_one_is_left_out():
    first, *_ = parsed(
        "Tasse zum Regal@move cup to shelf",
        "Gabel zum Regal@move fork to shelf",
        "Tasse zum Herd@move cup to hob",
    )
    assert first.spell(subject="fork", destination="hob") == "Gabel zum Herd@move fork to hob"
    assert first.spell(subject="pan") == "move pan to shelf"


@pytest.mark.parametrize(
    ("pattern", "things", "places"),
    [
        ("lege {} in die {}", ["Mutter", "kleine Schraube"], ["Kiste", "Schale"]),
        ("把{}放进{}里", ["苹果", "梨"], ["盒子", "锅"]),
    ],
)
def test_other_languages_are_read_by_their_differences(pattern, things, places):
    pairs = [(things[0], places[0]), (things[1], places[0]), (things[0], places[1])]
    phrases = parse_names([pattern.format(*pair) for pair in pairs])
    assert [(phrase.subject, phrase.destination) for phrase in phrases] == pairs
    assert len({phrase.template for phrase in phrases}) == 1
    assert phrases[1].spell(destination=places[1]) == pattern.format(things[1], places[1])


def test_names_of_no_pattern_share_nothing():
    phrases = parsed("sunshine please", "darken this room", "ignite", "get ready for frying", "fetch milk")
    assert len({phrase.result for phrase in phrases}) == len({phrase.template for phrase in phrases}) == 5
    assert not any(phrase.arguments or phrase.takes for phrase in phrases)


@pytest.mark.outside_data
def test_the_styles_of_public_datasets():
    file = Path(__file__).resolve().parents[3] / "shared" / "data" / "names.json"
    for style, listed in json.loads(file.read_text(encoding="utf-8"))["lists"].items():
        entries = listed["results"]
        phrases = {
            one.name: one for one in parse_names([name for entry in entries for name in entry["names"]])
        }
        found = [
            (number, entry["thing"], phrases[name])
            for number, entry in enumerate(entries)
            for name in entry["names"]
        ]
        results = {(number, phrase.result) for number, _, phrase in found}
        assert len(results) == len({result for _, result in results}) == len(entries), style
        subjects = {(thing, phrase.subject) for _, thing, phrase in found}
        assert len(subjects) == len(dict(subjects)) == len({subject for _, subject in subjects}), style
        assert all(thing in subject.replace("_", " ") for thing, subject in subjects), style
