import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests import tiny_clip

FIXTURES = Path(__file__).parent / "fixtures"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CEFITO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def toy_bundle():
    """A stored bundle of format version 1, trained on `toy.write_dataset(folder, episodes=60)`."""
    return FIXTURES / "bundle_v1"


@pytest.fixture(scope="session")
def clip_name(tmp_path_factory):
    return tiny_clip.save(tmp_path_factory.mktemp("clip"))


@pytest.fixture(autouse=True)
def _ordinary_priority():
    """Under root, the AV1 encoder gives its caller real-time priority, which would starve later nodes."""
    yield
    if hasattr(os, "sched_setscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
