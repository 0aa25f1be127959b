"""Which numbered frames the steps of a dataset with named cameras show."""

from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from tests.data.files import number_of


def camera_numbers(folder):
    """For each camera, (action, number before, number after) of each step."""
    dataset = read_dataset(folder)
    seen = dict(read_frames(dataset, frames_of(dataset.episodes)))
    steps = [step for episode in dataset.episodes for step in episode.steps]
    return {
        camera: [
            (s.action, number_of(seen[s.before][camera]), number_of(seen[s.after][camera])) for s in steps
        ]
        for camera in dataset.cameras
    }
