import numpy as np
import pytest

from cefito_core.bundle.folder import check_parts, read_manifest, seal
from cefito_core.bundle.manifest import PERCEPTION
from cefito_core.bundle.perceivers import open_perceiver
from cefito_core.errors import BundleError
from tests.planning.facts import believed


def test_pickled_arrays_are_not_loaded_and_changed_ones_are_noticed(tmp_path):
    np.savez(tmp_path / PERCEPTION, view=np.array([{}], object))
    seal(tmp_path, believed.gripper().manifest)
    manifest = read_manifest(tmp_path)
    assert manifest.cell == believed.gripper().schema
    with pytest.raises(BundleError, match="plain arrays"):
        open_perceiver(tmp_path, manifest, list)
    np.savez(tmp_path / PERCEPTION, view=np.zeros(1))
    for check in (check_parts, lambda *bundle: open_perceiver(*bundle, list)):
        with pytest.raises(BundleError, match="checksum"):
            check(tmp_path, manifest)
