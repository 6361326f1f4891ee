"""Which images and features notebook 08 works on."""

import numpy as np
import pytest
from PIL import Image

from mmlib.core.errors import DataError
from mmlib.datasets import learnt
from mmlib.tagging.example import write_example


def test_the_features_follow_the_parameter_and_the_extra(chapter, tmp_path, monkeypatch):
    write_example(tmp_path / "mine", 10)
    monkeypatch.setattr(learnt, "learnt_features", lambda pictures, ids, jobs: np.ones((len(ids), 4), np.float32))

    def features(installed, choice):
        monkeypatch.setattr(learnt, "available", lambda: installed)
        return chapter(8, data=tmp_path / "mine", features=choice).gather().summary()

    assert features(True, "auto").startswith("Features: learnt")
    assert features(True, "hand-made").startswith("Features: hand-made")
    assert "deep extra" in features(False, "auto")


def test_a_feature_file_works_and_too_few_tags_are_refused(simulated, chapter, tmp_path):
    photos = simulated(20, untagged=4)
    np.savez(tmp_path / "a.npz", X=photos.X, Y=photos.tags)
    found = chapter(8, data=tmp_path / "a.npz").gather()
    assert sorted(found.ids[found.untagged]) == [f"row-{i}" for i in range(4)] and found.pictures is None
    with pytest.raises(DataError, match="the pictures themselves"):
        chapter(8, data=tmp_path / "a.npz", features="learnt").gather()
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    (tmp_path / "tags.csv").write_text("image,tags\na.png,sky\n")
    with pytest.raises(DataError, match="tags for 1 of its images"):
        chapter(8, data=tmp_path).gather()
