"""The same mock model as OpenCode's."""

import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[1] / "opencode/mock.py"), run_name="__main__")
