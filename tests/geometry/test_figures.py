import runpy
import sys
from pathlib import Path

from matplotlib.image import imread

ROOT = Path(__file__).resolve().parents[2]


def test_the_example_draws_the_papers_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["paper_figures.py", str(tmp_path / "figures")])
    runpy.run_path(str(ROOT / "examples" / "paper_figures.py"), run_name="__main__")
    pictures = [imread(path) for path in (tmp_path / "figures").glob("*.png")]
    assert len(pictures) == 7
    assert all((picture[..., 0] != picture[..., 2]).any() for picture in pictures)
