import tracemalloc

import numpy as np
import pytest
import tifffile
from skimage import data as pictures
from skimage.measure import regionprops

import kmeans_studio as ks
from benchmarks.segment_quality import f1_at_half_overlap
from tests.scan_files import balls


def test_the_nuclei_are_found_with_no_setting(data):
    truth = tifffile.imread(data / "cells/nuclei_truth.tif")
    found = ks.segment(data / "cells/nuclei.tif", 2)
    assert f1_at_half_overlap(found.object_map, truth) > 0.9


def test_the_coins_are_counted():
    assert len(ks.segment(pictures.coins(), 2, correct_shading=True).objects) == 24


@pytest.mark.parametrize("radius", [6, 14, 40])
@pytest.mark.parametrize("noise", [0, 12])
def test_specks_go_holes_fill_and_neighbours_part_at_any_size(radius, noise):
    places = radius * np.array([(2, 2), (2, 3.7), (5, 2), (5, 6), (6.6, 6.6), (2, 7)])
    truth = balls((9 * radius,) * 2, places, radius)
    values = np.where(truth, 200.0, 50)
    values[balls(truth.shape, places[2:3], 0.4 * radius) > 0] = 50
    values[-3, 3::7] = 200
    values += np.random.default_rng(0).normal(0, noise, truth.shape)
    for picture, cluster in ((values, None), (300 - values, 1)):
        found = ks.segment(picture, 2, objects_in=cluster).object_map
        assert f1_at_half_overlap(found, truth) == 1
        assert ((found > 0) != (truth > 0)).sum() <= 0.03 * np.count_nonzero(truth) * bool(noise)


def test_spheres_in_thick_slices():
    truth = balls((60, 60, 70), [(20, 20, 20), (36, 22, 22), (40, 45, 52)], 10)[::2]
    found = ks.segment(np.where(truth, 900, 100), 2, pixel_size=(0.5, 0.5, 1))
    assert f1_at_half_overlap(found.object_map, truth) == 1
    alone = found.objects[-1]
    assert (alone["x"], alone["y"], alone["z"], alone["mean"]) == pytest.approx((52, 45, 20, 900))
    assert alone["volume_mm3"] == (truth == 3).sum() / 4
    assert (alone["diameter_mm"], alone["elongation"]) == pytest.approx((10, 1), rel=0.03)


def test_a_volume_takes_under_12_bytes_a_voxel():
    values = np.tile(balls((40,) * 3, [(20, 20, 14), (20, 20, 26)], 7) > 0, (3, 4, 4)) * 100
    assert len(ks.segment(values[:40, :40, :40], 2).objects) == 2
    found = ks.segment(values, 2)
    tracemalloc.start()
    count, peak = len(found.objects), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 12 * values.size) == (96, True)


def test_a_doubtful_cluster_for_objects_is_pointed_out(cli, tmp_path):
    def notes(values, *more):
        np.save(tmp_path / "a.npy", values)
        table = ("--objects", tmp_path / "a.csv", "--force")
        return cli("segment", tmp_path / "a.npy", *table, *more).stderr

    cells = 50.0 * (balls((90, 90), [(25, 25), (60, 60)], 12) > 0)
    assert "cluster" not in notes(cells) + notes(50 - cells, "--objects-in", 1)
    assert "may be the background" in notes(50 - cells)
    cells[5, 80] = 65535
    assert "hot pixels" in notes(cells)
    assert "cluster" not in notes(cells, "-k", 3, "--merge", "2,3")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 3


def test_the_table_agrees_with_scikit_image():
    values = np.zeros((60, 80))
    values[5:15, 10:50], values[30:60, 60:72] = 7, 9
    found = ks.segment(values, 2)
    for row, region in zip(found.objects, regionprops(found.object_map, values), strict=True):
        assert (row["area_pixels"], row["mean"]) == (region.area, region.intensity_mean)
        assert (row["y"], row["x"]) == pytest.approx(region.centroid)
        assert row["diameter_pixels"] == pytest.approx(region.equivalent_diameter_area)
    shapes = [(row["elongation"], row["at_edge"]) for row in found.objects]
    assert shapes == [(pytest.approx(4), 0), (pytest.approx(2.5), 1)]


def test_objects_of_one_colour_and_of_merged_clusters():
    truth = balls((60, 120), [(30, 20), (30, 60), (30, 100)], 12)
    colours = np.array([(250, 250, 250), (200, 0, 0), (0, 120, 0), (200, 0, 0)], np.uint8)[truth]
    assert [row["x"] for row in ks.segment(colours, 3, objects_in=1).objects] == [20, 100]
    merged = ks.segment(colours, 3, merge=[(1, 2)], objects_in=2)
    assert np.array_equal(merged.labels, np.where(truth, 1, 3))
    assert np.array_equal(merged.object_map, truth)
    assert [row["cluster"] for row in merged.measurements] == [1, 3]
    assert merged.measurements[0]["percent"] == pytest.approx(100 * (truth > 0).mean())


@pytest.mark.parametrize(
    "arguments",
    [{"k": 0}, {"k": 2.5}, {"mask": np.ones(3)}, {"pixel_size": -1}, {"merge": [(1, 9)]}],
)
def test_bad_arguments_raise_value_error(arguments):
    with pytest.raises(ValueError, match=r"must|numbered|above 0"):
        ks.segment(np.eye(8), **({"k": 2} | arguments))
