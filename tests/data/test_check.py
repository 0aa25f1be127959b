import json
import shutil

import pytest

from tests.data.files import camera, write_bag, write_pictures, write_table

HEADER = "episode,action,before,after,split"
SOUND = [f"{n},{('open drawer', 'close drawer')[n % 2]},{2 * n}.png,{2 * n + 1}.png,train" for n in range(20)]


@pytest.fixture
def check(cefito, tmp_path):
    """Check the sound rows and some more, which start on line 22."""
    write_pictures(tmp_path, 50)

    def run(*rows):
        result = cefito("check", write_table(tmp_path, HEADER, *SOUND, *rows), "--json")
        findings = json.loads(result.out)
        assert result.status == bool(findings["errors"])
        return findings

    return run


def test_a_sound_dataset_has_no_findings(check):
    counts = {"kind": "pictures", "episodes": 20, "steps": 20, "actions": 2, "tasks": 1}
    assert check() == {"format_version": 1, **counts, "errors": [], "warnings": []}


def test_all_errors_come_at_once_with_their_lines(check, cefito, tmp_path):
    (tmp_path / "41.png").write_text("no picture")
    (tmp_path / "43.png").write_bytes((tmp_path / "43.png").read_bytes()[:60])
    errors = check("a,x,40.png,41.png,", "b,,gone.png,42.png,later", "c,x,42.png,43.png,")["errors"]
    assert [(error["line"], error["message"].split()[0]) for error in errors] == [
        (22, "picture"),
        (23, "action"),
        (23, "split"),
        (23, "before"),
        (24, "picture"),
    ]
    assert "steps.csv, line 23: before 'gone.png' does not exist" in cefito("check", tmp_path).out


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("a,wave,40.png,41.png,", "'wave' is rare: it is shown once"),
        ("a,wave,40.png,41.png,test", "'wave' is in no training episode"),
        ("a,opne drawer,40.png,41.png,", "'opne drawer' is a near-duplicate of 'open drawer' on line 2"),
        ("a,open_the_drawer,40.png,41.png,", "near-duplicate of 'open drawer'"),
        ("a,close drawers,40.png,41.png,", "near-duplicate of 'close drawer'"),
        (
            "a,open drawer,1.png,41.png,test",
            "picture '1.png' is in two splits: test here and train on line 2",
        ),
        ("a,open drawer,40.png,40.png,", "are identical"),
        ("a,open drawer,copy.png,1.png,", "same frames as '0' on line 2"),
    ],
)
def test_a_weakness_is_a_warning(check, tmp_path, row, warning):
    shutil.copy(tmp_path / "0.png", tmp_path / "copy.png")
    findings = check(row)
    assert not findings["errors"]
    assert [found["line"] for found in findings["warnings"] if warning in found["message"]] == [22]


def test_names_that_differ_on_purpose_are_no_near_duplicates(check):
    names = (
        "lock drawer",
        "unlock drawer",
        "press button 1",
        "press button 2",
        "go to shelf a",
        "go to shelf b",
    )
    assert "near-duplicate" not in str(check(*(f"a,{name},40.png,41.png," for name in names)))


def test_weaknesses_of_recordings(cefito, tmp_path):
    write_bag(tmp_path / "bag", camera(50))
    rows = ("1,a,bag,1,2,train", "1,a,bag,0,1,train", "2,a,bag,3,4,test")
    result = cefito("check", write_table(tmp_path, "episode,action,recording,start,end,split", *rows))
    assert "line 3: the step starts before the one on line 2" in result.out
    assert "line 4: recording 'bag' is in two splits" in result.out
    assert "only 2 episodes" in result.out
    assert "a separate one to validate on" in result.out


def test_things_with_like_names_are_no_near_duplicates(check):
    names = [f"{verb} the {thing}" for verb in ("lift", "rinse") for thing in ("cup", "cap")]
    assert "near-duplicate" not in str(check(*(f"a,{name},40.png,41.png," for name in names)))


def test_a_failed_step_may_change_nothing_but_shows_no_result(cefito, tmp_path):
    write_pictures(tmp_path, 42)
    rows = ("a,open drawer,40.png,40.png,,failed", "b,pour,40.png,40.png,,failed", "c,NaN,40.png,41.png,,")
    findings = json.loads(
        cefito("check", write_table(tmp_path, f"{HEADER},outcome", *SOUND, *rows), "--json").out
    )
    assert findings["failed_steps"] == 2
    assert [(found["line"], found["message"].split()[2]) for found in findings["warnings"]] == [
        (23, "always"),
        (24, "is"),
        (24, "looks"),
    ]


def test_cameras_that_add_nothing(cefito, tmp_path):
    write_pictures(tmp_path, 4)
    header = "episode,action," + ",".join(f"before:{name},after:{name}" for name in "abc")
    rows = [f"{n},open,{n}.png,{n + 1}.png,{n}.png,{n + 1}.png,3.png,3.png" for n in (0, 1)]
    out = cefito("check", write_table(tmp_path, header, *rows)).out
    assert "cameras 'a' and 'b' show the same" in out
    assert "camera 'c' always shows the same" in out
    assert "cameras: 3" in out


def test_a_fault_of_the_skills_file_names_that_file(check, tmp_path):
    (tmp_path / "skills.yaml").write_text("# Monday\nirreversible: [open drawr]")
    (error,) = check()["errors"]
    assert (error["file"], error["line"], "'open drawer'" in error["message"]) == ("skills.yaml", 2, True)


def test_a_frame_from_before_a_gap_is_a_warning_with_its_line(cefito, tmp_path):
    write_bag(tmp_path / "bag", camera(20) + camera(100, first=90))
    write_table(tmp_path, "episode,action,recording,start,end", "1,a,bag,0,1", "1,a,bag,1,8")
    warnings = json.loads(cefito("check", tmp_path, "--json").out)["warnings"]
    assert [found["line"] for found in warnings if "s old" in found["message"]] == [3]
