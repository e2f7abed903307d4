import asyncio

import pytest

from tests.support.shop import Shop


@pytest.fixture
def open_shop(tmp_path):
    """Opens the shop, with this configuration and these files, in a folder that is not in git."""
    root, opened = tmp_path / "shop", []
    root.mkdir()

    def open_(config=None, database_url=None, **records):
        if config is not None:
            (root / "contextgate.toml").write_text(config)
        for name, text in records.items():
            (root / "records").mkdir(exist_ok=True)
            (root / "records" / f"{name}.md").write_text(text)
        opened.append(Shop(root, database_url))
        return opened[-1]

    yield open_
    for shop in opened:
        shop.project.close()


@pytest.fixture
def shop(open_shop):
    return open_shop()


@pytest.fixture(params=["sync", "async"])
def call(request):
    """Makes a call through `run.call`, and in the test's twin through `run.acall`."""

    def make(run, tool, arguments=None, **options):
        if request.param == "sync":
            return run.call(tool, arguments, **options)
        return asyncio.run(run.acall(tool, arguments, **options))

    return make
