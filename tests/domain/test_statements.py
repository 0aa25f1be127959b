import pytest

from cefito_core.domain.names import parse_names
from cefito_core.domain.statements import located, state_of


@pytest.mark.parametrize(
    ("parts", "statement"),
    [
        (("bread", "in", "source bin"), "the bread is in the source bin"),
        (("red_cube", "to", "LeftTray"), "the red cube is in the left tray"),
        (("red", "on", "spot 2"), "red is on spot 2"),
        (("cart", "", "B"), "the cart is at B"),
    ],
)
def test_where_an_object_is(parts, statement):
    assert located(*parts) == statement


@pytest.mark.parametrize(
    ("name", "value", "statement"),
    [
        ("open lid", "open", "the lid is open"),
        ("Close the top drawer.", "closed", "the top drawer is closed"),
        ("switch_on_lamp", "on", "the lamp is on"),
        ("turn valve to 90", "90", "the valve is at 90"),
        ("set the dial to low", "low", "the dial is set to low"),
        ("pick up the bread", "gripper", "the bread is in the gripper"),
        ("load the chuck", "load the chuck", 'the chuck is as "load the chuck" leaves it'),
        (
            "pour the jug into the pot",
            "pour the jug into the pot",
            'the jug is as "pour the jug into the pot" leaves it',
        ),
        ("ignite", "ignite", 'things are as "ignite" leaves them'),
    ],
)
def test_what_a_skill_brings_about(name, value, statement):
    assert state_of(parse_names([name])[0]) == (value, statement)
