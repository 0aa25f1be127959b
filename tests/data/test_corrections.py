"""Changing a step or adding a declaration leaves the rest of the user's file alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cefito_core.data.skills_file.editing import Draft, skills_file_of
from cefito_core.data.skills_file.reading import read_knowledge
from cefito_core.data.table.correcting import correct_step
from cefito_core.data.table.reading import read_dataset
from cefito_core.data.table.writing import append_steps
from cefito_core.errors import DataError

TYPED = (
    '\ufeffMy runs\n\n"episode";Action;before;after;task;note\n'
    '1; "a";0.png;1.png;tidy;"two\nlines"\n1;b;1.png;2.png;;mine\n1; c;2.png;3.png'
)


@pytest.fixture
def table(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.png").touch()
    (tmp_path / "steps.csv").write_bytes(TYPED.replace("\n", "\r\n").encode())
    return tmp_path / "steps.csv"


def saved(file):
    return file.read_bytes().decode().replace("\r\n", "|").replace("\n", "?").replace("|", "\n")


def steps_of(table):
    return [step for episode in read_dataset(table).episodes for step in episode.steps]


def test_a_new_label_changes_one_row(table):
    table.chmod(0o640)
    correct_step(table.parent, steps_of(table)[1], action="=x; y")
    assert saved(table) == TYPED.replace("1;b;", '1;"\'=x; y";')
    assert (steps_of(table)[1].action, table.stat().st_mode & 0o777) == ("=x; y", 0o640)


def test_a_failure_adds_the_column_and_can_be_undone(table):
    correct_step(table, steps_of(table)[2], outcome="failed")
    assert saved(table) == TYPED.replace("note", "note;outcome").replace(
        " c;2.png;3.png", "c;2.png;3.png;;;failed"
    )
    assert [step.failed for step in steps_of(table)] == [False, False, True]
    correct_step(table, steps_of(table)[2], outcome="")
    assert not steps_of(table)[2].failed


@pytest.mark.parametrize(
    ("index", "jobs"), [(0, {"1": "bc"}), (1, {"1": "a", "1 (2)": "c"}), (2, {"1": "ab"})]
)
def test_no_episode_runs_through_a_step_that_is_left_out(table, index, jobs):
    step = steps_of(table)[index]
    correct_step(table, step, outcome="left out")
    episodes = read_dataset(table).episodes
    assert {episode.name: "".join(step.action for step in episode.steps) for episode in episodes} == jobs
    assert {episode.task for episode in episodes} == {"tidy"}
    correct_step(table, step, outcome="")
    assert len(steps_of(table)) == 3


def test_a_row_that_has_moved_is_found_and_one_that_is_gone_is_refused(table):
    first, second, _ = steps_of(table)
    table.write_text("episode,action,before,after\n\n\n1,b,1.png,2.png\n")
    with pytest.raises(DataError, match="has changed"):
        correct_step(table, first, action="x")
    correct_step(table, second, action="x")
    assert [step.action for step in steps_of(table)] == ["x"]


def test_a_torn_append_stays_out(table):
    size = table.stat().st_size
    table.with_name(".steps.csv.journal").write_bytes(
        b"cefito journal 1, at byte %d\n\r\n2;a;0.png;1.png" % size
    )
    table.write_bytes(table.read_bytes() + b"\r\n2;a;0.p")
    correct_step(table, steps_of(table)[1], action="x")
    assert saved(table) == TYPED.replace("1;b;", "1;x;")


def test_a_recorder_and_a_review_lose_nothing_of_each_other(table):
    steps, picture = steps_of(table), table.with_name("0.png")

    def write(number):
        append_steps(table, [{"episode": f"e{number}", "action": "z", "before": picture, "after": picture}])
        correct_step(table, steps[number % 3], action=f"new {number % 3}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(12)))
    assert [step.action for step in steps_of(table)] == ["new 0", "new 1", "new 2", *"z" * 12]


SKILLS = ["pour", "open lid", "spin", "no", "put a: 1 in bin", "put b in bin"]
DECLARED = """\
# The lab cell
costs:
    pour:      5.0    # slow
    open lid:  1e0
any_arguments: No
irreversible: [ pour,
                spin ]

Needs:
  pour:
      - open lid    # or it spills

  "spin": [no]  # why not
# What must not hold
not while:
    open lid: spin   # safety
    put b in bin:
    - spin
    - pour  # it splashes
    'no': [spin, pour, open lid]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "skill.yaml").write_bytes(DECLARED.replace("\n", "\r\n").encode())
    return skills_file_of(tmp_path)


def declare(file, relation, skill, *facts):
    draft = Draft(file, SKILLS)
    draft.declare(relation, skill, facts)
    draft.save()
    return draft.knowledge()


@pytest.mark.parametrize(
    ("entry", "old", "new"),
    [
        (("needs", "Pour", "spin"), "spills\n", "spills\n      - spin\n"),
        (("needs", "spin", "pour", "put a: 1 in bin"), "[no]", '[no, pour, "put a: 1 in bin"]'),
        (("needs", "no", "put b in bin"), "why not\n", 'why not\n  "no": [put b in bin]\n'),
        (("needs", "pour", "Open lid"), "", ""),
        (("not_while", "open lid", "pour"), "spin   #", "[spin, pour]   #"),
        (
            ("regardless_of", "put * in bin", "no"),
            "lid]\n",
            'lid]\nregardless_of:\n    put * in bin: ["no"]\n',
        ),
    ],
)
def test_a_declaration_changes_no_other_character(file, entry, old, new):
    assert declare(file, *entry) == read_knowledge(file, SKILLS)
    assert saved(file) == DECLARED.replace(old, new)


@pytest.mark.parametrize(
    ("skill", "fact", "old", "new"),
    [
        ("pour", "open lid", "pour:\n      - open lid    #", "#"),
        ("spin", "no", '"spin": [no]  #', "#"),
        ("open lid", "spin", "open lid: spin   #", "#"),
        ("put b in bin", "spin", "    - spin\n", ""),
        ("put b in bin", "pour", "- pour  #", "#"),
        ("no", "spin", "[spin, pour", "[pour"),
        ("no", "open lid", ", open lid]", "]"),
    ],
)
def test_a_new_answer_takes_the_old_one_back_and_keeps_its_comment(file, skill, fact, old, new):
    assert declare(file, "regardless_of", skill, fact).regardless_of == {skill: (fact,)}
    assert saved(file).partition("regardless_of")[0] == DECLARED.replace(old, new)


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "# mine",
        "\ufeffneeds:  # mine\n",
        "needs: ~\ncosts: {pour: 2}",
        "needs: {}  # mine",
        "---\n# mine\n",
        "  costs:\n    pour: 2  # mine\n  needs:\n",
        "costs:\n  pour: 2\n...\n",
        '{"costs": {"pour": 2}}',
        '{"not_while": {"put a: 1 in bin": "no"}}',
    ],
)
def test_the_first_declaration(tmp_path, text):
    file = skills_file_of(tmp_path)
    if text is not None:
        file.write_bytes(text.encode())
    declare(file, "needs", "put a: 1 in bin", "no")
    assert read_knowledge(tmp_path / "skills.yaml", SKILLS).needs == {"put a: 1 in bin": ("no",)}
    for kept in ("# mine", "\ufeff"):
        assert saved(file).count(kept) == (text or "").count(kept)


def test_a_faulty_declaration_changes_nothing(file):
    with pytest.raises(DataError, match="left as it was: no step has the skill 'puor'"):
        declare(file, "needs", "spin", "puor")
    assert saved(file) == DECLARED


def test_a_list_that_two_skills_share_is_not_changed_for_both(file):
    file.write_text("needs:\n  pour: &first [open lid]\n  spin: *first\n")
    with pytest.raises(DataError, match="alias"):
        declare(file, "regardless_of", "pour", "open lid")


def test_what_an_editor_saved_meanwhile_is_not_overwritten(file):
    draft = Draft(file, SKILLS)
    draft.declare("needs", "spin", ["pour"])
    file.write_text("# begun anew\n")
    with pytest.raises(DataError, match="another program"):
        draft.save()
    assert file.read_text() == "# begun anew\n"


def test_a_skill_may_be_named_without_its_full_stop(file):
    file.write_text(
        "needs: {put * in the box: [open the box, wash *]}\nregardless_of: {open the box: wash a}"
    )
    draft = Draft(file, ["Put a in the box.", "Open the box.", "Wash a."])
    assert draft.knowledge().needs == {"Put a in the box.": ("Open the box.", "Wash a.")}
    draft.declare("not_while", "Open the box.", ["Wash a."])
    assert (draft.knowledge().regardless_of, draft.knowledge().not_while) == (
        {},
        {"Open the box.": ("Wash a.",)},
    )
