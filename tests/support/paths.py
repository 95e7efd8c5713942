"""Find the repository, its stored results and the real data."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests" / "stored"


def data_folder() -> Path:
    return Path(os.environ["CAUSEQTL_DATA"])
