from contextlib import closing

import pytest

from tests.support.judged_school import School, train_school


@pytest.fixture(scope="session")
def trained_school(new_database, tmp_path_factory):
    return train_school(new_database, "trained_school", tmp_path_factory.mktemp("school"))


@pytest.fixture
def school(brief_database, trained_school, tmp_path):
    with closing(School(brief_database(trained_school), tmp_path)) as school:
        yield school
