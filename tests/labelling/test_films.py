import numpy as np

from cefito_core.data.media.videos import read_video_frames, video_duration
from cefito_core.worlds import make_world
from cefito_core.worlds.films.folder import read_films, write_films
from cefito_core.worlds.films.policy import FPS


def test_films_move_and_every_other_one_fails(tmp_path):
    write_films(make_world("trays"), tmp_path / "films", count=2, seed=0, longest=1)
    films = read_films(tmp_path / "films")
    assert [film.attempts[-1].holds[film.task] for film in films.values()] == [True, False]
    for name, film in films.items():
        video, last = tmp_path / f"films/{name}.mp4", film.attempts[-1]
        assert abs(video_duration(video) - film.frames / FPS) <= 1.01 / FPS
        (_, waiting), (_, working) = read_video_frames(video, [last.start_s, last.done_s - 0.1])
        assert np.count_nonzero(np.abs(waiting.astype(int) - working).max(axis=2) > 50) > 300
