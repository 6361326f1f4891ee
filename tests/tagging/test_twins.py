"""Near-duplicates are found from their content, and never stand on both sides of a test."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mmlib
from mmlib.core.distances import Space
from mmlib.core.neighbours import search
from mmlib.datasets.scenes.paint import DrawnPictures
from mmlib.datasets.twins import picture_groups
from mmlib.datasets.user import read_path
from mmlib.datasets.user.matrices import seeded_test_rows
from mmlib.experiments.chapter import Chapter
from mmlib.models.kernel.ridge import LeaveOneOutRidge
from mmlib.tagging.collection import from_album
from mmlib.tagging.trust import photo_precisions


def blotches(seed):
    """A simulated photograph: smooth colours with finer detail."""
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)).resize((160, 120)) for n in (3, 24)]
    return Image.blend(*layers, 0.5)


def crop(picture, rng):
    x, y = rng.random(2) * 0.1
    return picture.crop(tuple(np.multiply([x, y, x + 0.9, y + 0.9], picture.size * 2)))


@pytest.fixture(params=["blotches", "drawn scenes"])
def bursts(request, tmp_path, rng, empty_cache):
    """40 pictures with a random tag, as three shifted crops each. The names say nothing of who belongs together."""
    folder, rows = tmp_path / "bursts", ["image,tags"]
    folder.mkdir()
    source = rng.permutation(np.repeat(np.arange(40), 3))
    tags = rng.integers(4, size=40)
    for i, number in enumerate(source):
        picture = blotches(number) if request.param == "blotches" else DrawnPictures(0)(f"train-{number}")
        crop(picture, rng).save(folder / f"{i:03}.jpg")
        rows.append(f"{i:03}.jpg,{'abcd'[tags[number]]}")
    (folder / "tags.csv").write_text("\n".join(rows))
    return folder, source


def test_random_tags_on_bursts_get_an_honest_report(bursts, notebook, held_out, judged):
    folder, source = bursts
    photos = from_album(read_path(folder), use_learnt=False, side=64, n_words=20)
    assert all(len(set(photos.groups[source == number])) == 1 for number in range(40))
    assert len(set(photos.groups)) >= 38
    given, scores, guess = held_out(photos)
    assert len(given) == len(set(photos.groups))
    assert photo_precisions(given, scores).mean() < 0.65  # chance is 0.52; with twins it was 1
    assert set(judged(photos)["verdict"]) <= {"could be luck", "too few photos"}


@pytest.mark.parametrize("bursts", ["blotches"], indirect=True)
def test_the_split_keeps_bursts_together_and_the_chapters_take_one_photo_of_each(bursts):
    folder, source = bursts
    data = mmlib.load(folder)
    train, test = ({source[int(name[:3])] for name in split.ids} for split in (data.train, data.test))
    assert (len(data.train), len(data.test)) == (96, 24) and not train & test
    (thinned,) = Chapter("test", data=folder).datasets()
    assert (len(thinned.train), len(thinned.test), thinned.title) == (32, 8, "bursts, less 80 near-duplicates")


def test_a_shared_logo_makes_no_twins(empty_cache):
    logo = blotches(99).resize((20, 8)).convert("1").resize((60, 24))

    def stamped(name):
        picture = blotches(int(name))
        picture.paste(logo, (85, 80))
        return picture

    assert list(picture_groups(stamped, range(20))) == list(range(20))


def test_equal_rows_of_a_feature_file_stay_together(tagged, tmp_path):
    X, Y = (np.tile(matrix, (2, 1)) for matrix in tagged)
    np.savez(tmp_path / "twice.npz", X=X, Y=Y)
    data = mmlib.load(tmp_path / "twice.npz")
    assert len(data.test) == 36 and not set(map(bytes, data.train.features)) & set(map(bytes, data.test.features))


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40).filter(lambda groups: len(set(groups)) > 1))
def test_any_groups_give_two_sides_that_share_none(groups):
    groups = np.array(groups)
    held = seeded_test_rows(groups, "file")
    assert held.any() and not held.all() and not set(groups[held]) & set(groups[~held])


@pytest.mark.parametrize("landmarks", [None, np.arange(20)])
def test_a_groups_scores_are_those_of_refitting_without_it(rng, landmarks):
    points, Y = rng.normal(0, 0.5, (60, 4)).astype(np.float32), rng.random((60, 3))
    groups = np.r_[np.arange(20), rng.integers(20, 35, size=40)]
    _, left_out = LeaveOneOutRidge(points, 0.3, landmarks).solve(Y, groups)
    for group in set(groups[20:]):
        rest = LeaveOneOutRidge(points[groups != group], 0.3, landmarks)
        expected = rest.scores(points[groups == group], rest.solve(Y[groups != group])[0])
        np.testing.assert_allclose(left_out[groups == group], expected, atol=1e-3)


def test_a_search_passes_over_an_images_own_group(rng):
    X, groups = rng.random((50, 3)).astype(np.float32), rng.integers(12, size=50)
    distances = np.where(groups[:, None] == groups, np.inf, np.linalg.norm(X[:, None] - X, axis=2))
    np.testing.assert_array_equal(search(Space(X), None, 5, groups).indices, np.argsort(distances)[:, :5])


def test_the_reported_map_on_bursts_is_that_on_new_photos(simulated, notebook, held_out, rng):
    whole = simulated(1200, signal=1.2)
    rows = np.r_[np.repeat(np.arange(200), 3), 200:1200]
    X = whole.X[rows] + rng.normal(0, 0.02, (1600, 10)).astype(np.float32)
    tags = whole.tags[rows] * (rows < 200)[:, None]
    photos = replace(whole, ids=np.arange(1600).astype(str), X=X, tags=tags, groups=rows)
    reported = photo_precisions(*held_out(photos)[:2]).mean()
    actual = photo_precisions(whole.truth[200:], notebook.run_all(photos).loc["final", "scores"]).mean()
    assert abs(reported - actual) < 0.05
    assert photo_precisions(*held_out(replace(photos, groups=np.arange(1600)))[:2]).mean() > actual + 0.1
