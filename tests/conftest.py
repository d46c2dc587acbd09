import hypothesis
import pytest
import torch

import torchnpu_sim  # noqa: F401

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def pytest_addoption(parser):
    parser.addoption(
        "--whole-database",
        action="store_true",
        help="run every conformance case and sample, not a seeded part",
    )
