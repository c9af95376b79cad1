import pytest

from tests.incidents.school import CONFIG, METERS, START, School, normal_use
from tests.rig import Rig


@pytest.fixture(scope="session")
def trained_school(new_database, tmp_path_factory):
    """The name of a database to copy, so that the school is trained only once."""
    rig = Rig(new_database(name="trained_school"), tmp_path_factory.mktemp("school"))
    rig.now = START
    rig.configure(CONFIG)
    for meter in METERS:
        rig.push(meter, normal_use()[meter][lambda values: values.index < START])
    rig.work()
    rig.close()
    return "trained_school"


@pytest.fixture
def school(new_database, trained_school, tmp_path):
    school = School(new_database(trained_school), tmp_path)
    yield school
    school.close()
