import pytest

import mfode


@pytest.fixture(scope="session")
def paper_ledger():
    return mfode.verify(progress=False)
