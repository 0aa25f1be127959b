import torch

from cefito_core.learning.sequence.batches import seeded
from cefito_core.learning.sequence.negatives import edit_negatives, near_misses, task_negatives

TWO_TASKS = torch.tensor([[True] * 6 + [False] * 6, [False] * 6 + [True] * 6])


def draw(positive, task_actions, hard=0.8, permutations=0.0):
    task = torch.zeros(1, dtype=torch.long)
    negatives, counted = task_negatives(
        torch.tensor([positive]), task, task_actions, 50, hard, permutations, seeded(0)
    )
    return [tuple(sequence) for sequence in negatives[counted].tolist()]


def test_forty_hard_and_ten_easy_negatives_are_distinct_and_wrong():
    negatives = draw([0, 1, 2], TWO_TASKS)
    assert len(set(negatives) - {(0, 1, 2)}) == 50
    assert sum(max(n) < 6 for n in negatives) == 40
    assert sum(min(n) >= 6 for n in negatives) == 10


def test_the_mix_can_be_switched_off_and_one_task_gives_only_hard_ones():
    assert all(max(n) < 6 for n in draw([0, 1, 2], TWO_TASKS, hard=1.0))
    assert all(min(n) >= 6 for n in draw([0, 1, 2], TWO_TASKS, hard=0.0))
    assert len(draw([0, 1, 2], TWO_TASKS[:1])) == 50


def test_a_small_task_gives_each_wrong_sequence_once():
    assert sorted(draw([0, 1], torch.ones(1, 2, dtype=torch.bool))) == [(0, 0), (1, 0), (1, 1)]
    assert draw([0, 0], torch.ones(1, 1, dtype=torch.bool)) == []


def test_the_permutation_share():
    assert all(sorted(n) == [0, 1, 2] for n in draw([0, 1, 2], TWO_TASKS, permutations=0.08)[:4])


def test_edits_change_add_drop_swap_borrow_and_scramble():
    only_nine = torch.arange(10)[None] == 9
    negatives = edit_negatives(torch.tensor([[0, 1, 2]]), only_nine, torch.full((1, 500, 3), 5), seeded(0))
    found = {"".join(map(str, sequence)) for sequence in negatives[0].tolist()}
    changed, added, dropped, swapped = (
        {"912", "092", "019"},
        {"901", "091"},
        {"129", "029"},
        {"102", "021", "210"},
    )
    assert found == changed | added | dropped | swapped | {"555", "999"}


def test_near_misses_are_one_edit_away_and_never_reorderings():
    only_nine = torch.arange(10)[None] == 9
    actions, steps, counted = near_misses(
        torch.tensor([[0, 1, 7]]), torch.tensor([2]), only_nine, 300, (0, 8), seeded(0)
    )
    found = [
        "".join(map(str, a[:n]))
        for a, n in zip(actions[counted].tolist(), steps[counted].tolist(), strict=True)
    ]
    assert found[0] == "01"
    assert set(found[1:]) == {"91", "09", "901", "091", "019", "0", "1"}
