import numpy as np
import pytest

from detector.core.clusters import NOISE, cluster


def around(axes, sizes):
    places = np.eye(8)[np.repeat(axes, sizes)]
    places += 0.1 * np.random.default_rng(0).normal(size=places.shape)
    return (places / np.linalg.norm(places, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("large", [30, 4000])
def test_clusters_come_largest_first_and_strays_are_noise(large):
    places = np.vstack([around([0, 1, 2], [12, large, 1]), np.full((1, 8), np.nan)])
    assert cluster(places).tolist() == [1] * 12 + [0] * large + [NOISE] * 2


def test_two_exact_machines_are_told_apart_even_when_near():
    places = np.repeat(np.float32([[1, 0], [0.8, 0.6]]), [9, 6], axis=0)
    assert cluster(places).tolist() == [0] * 9 + [1] * 6


def test_one_cheat_is_one_cluster():
    assert set(cluster(around([3], [40]))) == {0}


@pytest.mark.parametrize("count", [0, 4, 8])
def test_sessions_with_too_few_alike_make_no_cluster(count):
    assert cluster(np.eye(8, dtype=np.float32)[:count]).tolist() == [NOISE] * count
