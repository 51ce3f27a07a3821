import pytest

from tajo_dagster.flows.contacts import routes


@pytest.fixture(params=["singles", "import"])
def path(request, monkeypatch):
    """Runs a test on both write paths, whatever its size."""
    if request.param == "import":
        monkeypatch.setattr(routes, "IMPORT_FROM", 1)
    return request.param


@pytest.fixture
def sync(tajo, box, path):
    """A scheduled run, some minutes after what came before and before what follows."""
    tajo.publish()

    def run(*arguments, **request):
        box.clock.advance(minutes=3)
        summary = tajo.run(*arguments, **request)
        box.clock.advance(minutes=3)
        return summary

    yield run
    assert not tajo.writes(action="merge")
