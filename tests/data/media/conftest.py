import pytest

from tests.data.files import step_numbers


@pytest.fixture
def imported(cefito, tmp_path):
    """Imports a recording, and gives its steps' frame numbers and what the command said."""

    def run(source, *options):
        result = cefito("import", source, "--out", tmp_path / "data", *options)
        assert result.status == 0, result.err
        table = tmp_path / "data/steps.csv"
        table.write_text(table.read_text().replace(",,", ",template,"))
        return step_numbers(tmp_path / "data"), result.err

    return run
