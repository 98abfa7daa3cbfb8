from kmeans_studio import progress
from kmeans_studio.jobs.points.scatter.raster import stamp
from kmeans_studio.jobs.warm_up import warm_up


def test_rehearsing_reports_progress_and_leaves_kernels_ready():
    reports = []
    with progress.listening(lambda doing, fraction: reports.append((doing, fraction))):
        warm_up()
    assert [share for doing, share in reports if doing == "Preparing the engine"] == [
        0,
        1 / 3,
        2 / 3,
    ]
    assert len(stamp.signatures) == 1
