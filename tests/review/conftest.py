from types import SimpleNamespace

import pytest

from cefito_core import Planner
from cefito_core.bundle.folder import read_manifest
from cefito_core.review import bundle
from cefito_core.review.app import create_app
from tests.review.workshop import Workshop


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    """Its bundle has no network, so the planner that the page loads reads the coded pictures instead."""
    made = Workshop(tmp_path)

    def load(folder, device):
        return Planner(read_manifest(folder), SimpleNamespace(device=device), perceiver=made.cell)

    monkeypatch.setattr(bundle, "Planner", SimpleNamespace(load=load))
    return made


@pytest.fixture
def client(workshop):
    return create_app(workshop.bundle, workshop.data).test_client()
