from pathlib import Path

import pytest

from cefito_core.data.episodes import Dataset, Episode, Frame, Step
from cefito_core.data.splits import split_episodes
from cefito_core.errors import DataError


def episode(name, split=None, video=None, start=0, action="a"):
    path = Path(video or f"{name}.mp4")
    return Episode(str(name), "task", (Step(action, Frame(path, start), Frame(path, start + 10), 0),), split)


def split(episodes, seed=0):
    parts = split_episodes(Dataset(Path("steps.csv"), "pictures", tuple(episodes)), seed)
    return {name: {episode.name for episode in part} for name, part in parts.items()}


def sizes(episodes):
    return [len(names) for names in split(episodes).values()]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([None] * 100, [80, 10, 10]),
        ([None] * 3, [1, 1, 1]),
        ([None] * 2, [1, 1, 0]),
        (["train"] * 40 + ["test"] * 10, [36, 4, 10]),
        (["train"] * 5 + ["val"] * 3 + ["test"], [5, 3, 1]),
        (["val"] + [None] * 20, [16, 3, 2]),
    ],
)
def test_sizes(marks, expected):
    assert sizes(episode(number, mark) for number, mark in enumerate(marks)) == expected


def test_the_seed_decides_and_the_order_of_rows_does_not():
    episodes = [episode(number) for number in range(50)]
    assert split(episodes) == split(episodes[::-1]) != split(episodes, seed=1)


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_windows_of_one_demonstration_share_a_split(seed):
    episodes = [
        episode(f"{video}/{i}", video=f"{video}.mp4", start=3 * i) for video in range(10) for i in range(6)
    ]
    videos = [{name.split("/")[0] for name in names} for names in split(episodes, seed).values()]
    assert [len(some) for some in videos] == [8, 1, 1]


def test_episodes_that_follow_each_other_in_one_video_are_split():
    assert sizes(episode(number, video="all.mp4", start=10 * number) for number in range(10)) == [8, 1, 1]


def test_an_open_episode_follows_the_marked_one_it_overlaps():
    twins = [episode("marked", "test", "v.mp4"), episode("open", None, "v.mp4", 5)]
    assert split([*twins, episode(1), episode(2)])["test"] == {"marked", "open"}


@pytest.mark.parametrize("seed", range(5))
def test_the_only_episode_of_an_action_is_trained_on(seed):
    rare = [episode(f"rare {number}", action=f"rare {number}") for number in range(10)]
    assert split([*rare, *map(episode, range(10))], seed)["train"] >= {e.name for e in rare}


@pytest.mark.parametrize("marks", [[None], ["train", "test"], ["test", "test"], ["val", "test"]])
def test_too_few_episodes(marks):
    with pytest.raises(DataError, match="Record more episodes"):
        split(episode(number, mark) for number, mark in enumerate(marks))
