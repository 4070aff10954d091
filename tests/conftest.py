import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cardsim_parallel.parallel import scheduler

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")

FOLDERS_THAT_TEST_THE_CHECK = ("faults", "loops", "parallel", "stored_results", "usercode")


@pytest.fixture(autouse=True, scope="module")
def old_objects_frozen():
    """Spare each collection of garbage a search of all the libraries that tests have imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def as_in_a_new_process(monkeypatch):
    """Notices come once in a process, and a function's calls share the time for checking."""
    monkeypatch.setattr("cardsim_parallel.parallel.behaviour._told_variables", set())
    monkeypatch.setattr("cardsim_parallel.parallel.behaviour._told_notices", set())
    monkeypatch.setattr("cardsim_parallel.parallel.check_budget._budgets", {})
    monkeypatch.setattr("cardsim_parallel.parallel.history.process_history.spoiled_by", set())


@pytest.fixture(autouse=True)
def short_check_elsewhere(request, monkeypatch):
    """One replay will do where the check is not the subject. Each forks this large process."""
    if request.path.parent.name not in FOLDERS_THAT_TEST_THE_CHECK:
        monkeypatch.setattr("cardsim_parallel.parallel.check.MOST_REPLAYS", 1)


@pytest.fixture
def no_drawing(monkeypatch):
    """Leaves a report's pictures empty, since drawing them takes far longer than a small study."""
    monkeypatch.setattr("cardsim_parallel.report.page.png", lambda picture: b"")


@pytest.fixture
def receipts(monkeypatch):
    """Those of the tasks whose results have been read."""

    def recording(file, receipt, originals, read=scheduler.read_results):
        found.append(receipt)
        return read(file, receipt, originals)

    found = []
    monkeypatch.setattr(scheduler, "read_results", recording)
    return found


@pytest.fixture
def own_module(monkeypatch, request):
    """Writes a module of the user's, under a name that no other test has used."""
    name = "model_" + "".join(filter(str.isalnum, request.node.name))

    def write(source):
        Path(f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(Path.cwd())
        return name

    return write
