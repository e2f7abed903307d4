import shutil

import pytest

from examples import story
from tests.support.coding_agent import Agent
from tests.support.repo import Repo, record


@pytest.fixture(scope="session")
def built_shop(tmp_path_factory):
    shop = Repo(story.build(tmp_path_factory.mktemp("hooks").resolve() / "shop"))
    money = record(
        "Money is whole cents",
        "Floats lost cents.",
        id="ADR-8",
        paths='["src/pay/**"]',
        forbid=r"['\bfloat\(']",
    )
    files = {
        "src/pay/sum.py": "import time\n",
        "src/pay/tax.py": "import time\n",
        "src/plain.py": "import time\n",
    }
    shop.commit("Add payments", files)
    shop.commit("Decide on money", {"records/ADR-8.md": money})
    return shop.root


@pytest.fixture
def shop(built_shop, tmp_path):
    """The story's repository, with a second decision that forbids `float(` under src/pay/."""
    return Repo(shutil.copytree(built_shop, tmp_path.resolve() / "shop"))


@pytest.fixture
def agent(shop):
    return Agent(shop.root)
