import pytest

import mfode


@pytest.fixture(scope="session")
def paper_analysis(tmp_path_factory):
    return mfode.analyze(mfode.Game(3, 3), tmp_path_factory.mktemp("papers"), runs=2000, rng=1)
