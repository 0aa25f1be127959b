import pytest

from cefito_core.data.knowledge import Knowledge
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError
from tests.data.files import write_table


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a.png").touch()
    rows = [f"1,{name},a.png,a.png" for name in ("Open lid", "pour", "no", "010")]
    write_table(tmp_path, "episode,action,before,after", *rows)

    def read(text, name="skills.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_dataset(tmp_path)

    return read


@pytest.mark.parametrize("name", ["skills.yaml", "Skills.yml"])
def test_declarations_take_the_datasets_spelling(read, name):
    text = "\ufeffcosts:\n  open  LID: 2.5\n  010: 1e1\nirreversible: [pour]\n"
    text += "needs:\n  pour: open lid\nNot while:\n  pour: [no]"
    assert read(text, name).knowledge == Knowledge(
        costs={"Open lid": 2.5, "010": 10},
        irreversible=("pour",),
        needs={"pour": ("Open lid",)},
        not_while={"pour": ("no",)},
    )


@pytest.mark.parametrize("text", ["", "# nothing yet", "costs:\nirreversible:"])
def test_an_empty_file_declares_nothing(read, text):
    dataset = read(text)
    assert (dataset.knowledge, dataset.warnings) == (Knowledge(), ())


def test_a_file_of_that_name_for_another_purpose_is_ignored_with_a_warning(read):
    dataset = read("pour:\n  server: /arm/pour")
    assert dataset.knowledge == Knowledge()
    assert "ignored" in dataset.warnings[0].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("costs: {}\nirreversible: [puor]", r"line 2: no step has the skill 'puor'. Did you mean 'pour'\?"),
        ("irreversable: [pour]", "line 1: there is no part 'irreversable'. Did you mean 'irreversible'"),
        ("pour:\n  cost: 2", "no part 'pour'"),
        ("costs:\n  pour: 2\n  Pour: 3", "line 3: costs lists 'pour' twice"),
        ("costs: {pour: 2}\ncosts: {no: 1}", "line 2: costs is given twice"),
        *(
            (f"costs:\n  pour: {cost}", "line 2: .* above zero")
            for cost in ("0", "yes", "nan", "1,5", "#N/A", "[1]")
        ),
        ("costs:\n  pour:2", "a space after the colon"),
        ("needs:\n  pour: #N/A", "line 2: a skill's name is expected"),
        ("needs: {pour: pour}", "needs its own result"),
        ("needs: {pour: no}\nnot_while: {pour: no}", "both needs 'no' and rules it out"),
        ("costs:\n\tpour: 2", "line 2: this is not YAML"),
        ("costs: !!python/object/apply:os.getcwd []", "costs must hold"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(DataError, match=f"skills.yaml.*{message}"):
        read(text)
