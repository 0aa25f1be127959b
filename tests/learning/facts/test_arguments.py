from cefito_core.learning.facts.arguments import parse_names, result_name, shared_words


def parsed(*names):
    return {phrase.name: (phrase.template, phrase.arguments) for phrase in parse_names(names)}


def test_a_word_is_an_argument_where_two_names_differ_in_it_alone():
    found = parsed("move red vial to tray", "move red vial to rack", "move blue vial to tray", "open lid")
    assert found["move red vial to tray"] == ("move _ vial to _", ("red", "tray"))
    assert found["open lid"] == ("open lid", ())
    # No name differs from this one in its last word alone, but it fits the others' template.
    assert found["move blue vial to tray"] == ("move _ vial to _", ("blue", "tray"))


def test_the_verb_is_never_an_argument():
    assert parsed("open lid", "close lid")["close lid"] == ("close lid", ())


def test_an_argument_is_recognised_in_a_name_without_neighbours():
    found = parsed("move red to tray", "move green to tray", "discard green")
    assert found["discard green"] == ("discard _", ("green",))


def test_names_as_programmers_write_them():
    found = parsed("Put_Red_On(blue)", "put-red-on-green", "?!")
    assert found["Put_Red_On(blue)"] == ("put red on _", ("blue",))
    assert found["?!"] == ("?!", ())


def test_where_a_thing_comes_from_is_no_part_of_the_result():
    assert result_name("move cup from sink to shelf") == result_name("move cup from the table to shelf")
    assert result_name("move cup from sink to shelf") != result_name("move cup from shelf to sink")


def test_a_thing_is_named_by_what_its_skills_share():
    assert shared_words(["move red vial to tray", "move red vial to rack"]) == "red vial"
    assert shared_words(["open left lid", "close left lid"]) == "left lid"
    assert shared_words(["ignite", "gas off"]) == ""
