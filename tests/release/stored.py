"""What release 2e32e13 wrote into `tests/fixtures`. Never regenerate it."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
DATASET = FIXTURES / "dataset_v1"
RESULTS = json.loads((FIXTURES / "results_v1.json").read_text())
