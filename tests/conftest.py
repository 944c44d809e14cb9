"""Databases and running services for tests.

Postgres comes from LEADTIME_TEST_POSTGRES_URL (a server on which tests may create databases), or else from
the installed binaries. With neither its tests are skipped, unless CI is set: then they fail.
"""

import gc
import os
import shutil
from contextlib import ExitStack, contextmanager, nullcontext

import pytest

from tests.support.postgres import Cluster, PostgresServer, find_binaries
from tests.support.processes import LEADTIME, Process, Service
from tests.support.programs import missing
from tests.support.sales import QUICK_SPEC, sales

DATABASES = ["sqlite", "postgres"]
# What makes a test `slow`: each of these starts processes that only it, or only its database, needs.
SLOW_FIXTURES = {"postgres", "cluster", "start_service", "start_worker", "browser"}
SLOW_FILES = (
    # They train many models, or at full size.
    *("test_ensemble.py", "test_fitting.py", "test_kinds.py", "test_traits.py", "models/test_calibration.py"),
    *("test_jobs.py", "jobs/test_search.py", "test_openapi.py", "operations/test_forecasts.py"),
    *("test_actuals.py", "test_promotion.py", "forecasting/test_groups.py"),
    # They try many inputs, or large ones.
    *("test_fuzz.py", "test_round_trips.py", "test_limits.py", "test_edited_checkpoints.py"),
    # They start processes.
    *("test_commands.py", "test_serve.py", "test_keys.py", "test_connections.py", "test_schema.py"),
    *("test_generated_client.py", "test_unattended.py", "test_overload.py", "dashboard/test_*.py"),
)


def is_end_to_end(item):
    return "end_to_end" in item.path.relative_to(item.config.rootpath).parts


def is_slow(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_postgres = any(isinstance(value, str) and value == "postgres" for value in parameters)
    starts_processes = on_postgres or is_end_to_end(item) or SLOW_FIXTURES.intersection(item.fixturenames)
    return starts_processes or any(map(item.path.match, SLOW_FILES))


def pytest_ignore_collect(collection_path, config):
    """The fast tests need not import the slow files."""
    is_left_out = collection_path.name == "end_to_end" or any(map(collection_path.match, SLOW_FILES))
    return (is_left_out and config.option.markexpr == "not slow") or None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports leave little garbage, and millions of objects that every full collection would visit."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if is_slow(item):
            item.add_marker("slow")
    yield
    # The longest files go first, so that no process is left with one at the end while the others idle.
    items.sort(key=lambda item: (not is_end_to_end(item), "faults" not in item.path.parent.name))


@pytest.fixture(scope="session")
def postgres_binaries():
    return find_binaries() or missing("Postgres was skipped: install it, or set LEADTIME_TEST_POSTGRES_URL")


@pytest.fixture(scope="session")
def postgres(request):
    """The server that tests share. Never stop it: use `cluster` for that."""
    url = os.environ.get("LEADTIME_TEST_POSTGRES_URL")
    server = (
        nullcontext(PostgresServer(url)) if url else Cluster(request.getfixturevalue("postgres_binaries"))
    )
    with server as running:
        yield running


@pytest.fixture
def cluster(postgres_binaries):
    """A Postgres of this test's own, to stop, kill or freeze. `.create_database()` gives a URL."""
    with Cluster(postgres_binaries) as cluster:
        yield cluster


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/leadtime.db"


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(params=DATABASES)
def database_url(request):
    """A new, empty database of each kind."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    """`service`, for tests that do not depend on the database."""
    folder = tmp_path_factory.mktemp("service")
    with _killed_at_the_end(Service(folder, f"sqlite:///{folder}/leadtime.db")) as service:
        yield service.wait_until_ready()


@pytest.fixture(scope="session")
def postgres_service(tmp_path_factory, postgres):
    with (
        postgres.database() as url,
        _killed_at_the_end(Service(tmp_path_factory.mktemp("service"), url)) as service,
    ):
        yield service.wait_until_ready()


@pytest.fixture(scope="session", params=DATABASES)
def service(request):
    """A keyless `leadtime serve` with one worker, on each database. All tests share it: make no key."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture(scope="session")
def checkpoint(sqlite_service):
    """A small table model's file. Importing it is the quick way to a version; `sales.ROWS` fit it."""
    model = sqlite_service.train(sales(), QUICK_SPEC)
    return sqlite_service.http.get(f"{model}/versions/1/checkpoint").raise_for_status().content


@pytest.fixture
def start_service(tmp_path_factory):
    """`start_service(database_url, "--workers", "0", env={...})`: a ready service of this test's own."""
    with ExitStack() as stack:

        def start(database_url, *arguments, wait=True, **options):
            service = Service(tmp_path_factory.mktemp("service"), database_url, *arguments, **options)
            stack.enter_context(_killed_at_the_end(service))
            return service.wait_until_ready() if wait else service

        yield start


@pytest.fixture
def start_worker(tmp_path_factory):
    """`start_worker(database_url, env={...})`: a `leadtime worker` in a folder of its own."""
    with ExitStack() as stack:

        def start(database_url, *arguments, **options):
            command = [*LEADTIME, "worker", *arguments]
            worker = Process(tmp_path_factory.mktemp("worker"), database_url, command, **options)
            return stack.enter_context(_killed_at_the_end(worker))

        yield start


@pytest.fixture(scope="module")
def browser():
    """Real Chromium. It lasts one module, since Playwright holds the thread's event loop meanwhile."""
    from playwright.sync_api import expect, sync_playwright

    installed = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    chromium = next(installed, None) or missing("Chromium is not installed")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@contextmanager
def _killed_at_the_end(process):
    try:
        yield process
    finally:
        process.kill()
        print(process.log()[-5000:])  # pytest shows this if the test failed
