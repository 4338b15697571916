import pytest
from hypothesis import settings

from fastlink.cli import main
from fastlink.job.options import METHODS
from fastlink.verbs.demo.files import make_census, write_census

# A first call compiles its kernel, so there can be no deadline.
settings.register_profile("repeatable", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("repeatable")

_SHAPE = {"areas": 12, "area_size": 90, "noise": 2, "seed": 1}


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="session")
def census():
    """About a thousand people in twelve areas."""
    return make_census(**_SHAPE)


@pytest.fixture(scope="session")
def census_folder(tmp_path_factory):
    """The same people, as a.csv, b.csv and truth.csv."""
    folder = tmp_path_factory.mktemp("census")
    write_census(folder, **_SHAPE)
    return folder


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its exit status, standard output and standard error."""

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def client():
    """Two worker processes, listening on this machine alone."""
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
