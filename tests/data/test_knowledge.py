import pytest

from cefito_core.data.knowledge import Knowledge
from cefito_core.data.skills_file.reading import read_knowledge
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


@pytest.mark.parametrize("part", ["not while", "Not-While", "notWhile", "'not while'", "regardless of"])
def test_a_part_counts_when_it_is_the_only_one(read, part):
    known = read(f"{part}:\n  pour: [open lid]").knowledge
    assert (known.regardless_of if "regard" in part else known.not_while) == {"pour": ("Open lid",)}


@pytest.mark.parametrize("name", ["skill.yaml", "skills.yaml.txt", "Skills.txt", "skils.yml", "skills"])
def test_a_slip_in_the_files_name_is_read_as_meant(read, name):
    assert read("irreversible: [pour]", name).knowledge.irreversible == ("pour",)


@pytest.mark.parametrize("name", ["skills (1).yaml", "skills.yaml.bak", "old_skills.yaml"])
def test_a_look_alike_is_not_read_but_named(read, name):
    dataset = read("irreversible: [pour]", name)
    assert dataset.knowledge == Knowledge()
    assert [(warning.file, "Rename it" in warning.message) for warning in dataset.warnings] == [(name, True)]


def test_a_plain_list_of_skills_is_no_declaration(read):
    dataset = read("pour\nopen lid", "skills.txt")
    assert (dataset.knowledge, dataset.warnings) == (Knowledge(), ())


SKILLS = [
    "Put the red cube in the left bin.",
    "put the cup in the right bin",
    "open the left bin",
    "lock_door",
]


@pytest.fixture
def declare(tmp_path):
    def declare(text):
        (tmp_path / "mine.yaml").write_text(text)
        return read_knowledge(tmp_path / "mine.yaml", SKILLS)

    return declare


@pytest.mark.parametrize(("word", "meant"), [("true", True), ("Yes", True), ("false", False), ("", False)])
def test_any_arguments(declare, word, meant):
    assert declare(f"any arguments: {word}").any_arguments is meant


@pytest.mark.parametrize("template", ["put * in the * bin", "Put _ in the _ bin."])
def test_a_template_stands_for_its_skills_also_for_those_never_shown(declare, template):
    known = declare(f"needs:\n  {template}: [lock_door, open the *2 bin]")
    assert known.needs == {
        SKILLS[0]: ("lock_door", "open the left bin"),
        SKILLS[1]: ("lock_door", "open the right bin"),
    }
    stored = Knowledge.model_validate_json(known.model_dump_json())
    new = "put the cup in the left bin"
    assert stored.expanded([*SKILLS, new]).needs == {**known.needs, new: known.needs[SKILLS[0]]}


def test_a_skills_own_entry_wins_over_its_template(declare):
    known = declare(f"needs:\n  put *: lock_door\nregardless_of:\n  {SKILLS[1]}: lock_door")
    assert (list(known.needs), list(known.regardless_of)) == ([SKILLS[0]], [SKILLS[1]])


def test_statements_and_pairings_are_left_for_the_model_to_check(declare):
    facts = ("the door is closed", "put the cup in the left bin")
    known = declare(f"not_while:\n  lock_door: [{', '.join(facts)}]")
    assert known.not_while == {"lock_door": facts}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("needs:\n  lock_door: open the lfet bin", "line 2: no step has .* Did you mean 'open the left bin'"),
        ("needs:\n  drop * in *: lock_door", "line 2: no skill matches the template"),
        ("needs:\n  put * in *: open *", r"line 2: .* which argument .* \*1"),
        ("needs:\n  lock_door: open *", "Name the fact in full"),
        (
            "needs: {put *: lock_door}\nregardless_of: {put * bin: lock_door}",
            "under both needs and regardless",
        ),
        ("any_arguments: maybe", "true or false"),
        ("pour:\n  server: /arm", "declares nothing"),
    ],
)
def test_a_given_file_is_refused_for_any_fault(declare, text, message):
    with pytest.raises(DataError, match=f"mine.yaml.*{message}"):
        declare(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"skills\.yaml: it cannot be read: No such file"):
        read_knowledge(tmp_path / "skills.yaml", SKILLS)
