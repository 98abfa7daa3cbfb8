from kmeans_studio import progress
from kmeans_studio.engine.palette.lzw import spell
from kmeans_studio.jobs.points.scatter.raster import stamp
from kmeans_studio.jobs.warm_up import warm_up


def test_warming_up_reports_progress_and_leaves_kernels_ready():
    reports = []
    with progress.listening(lambda doing, fraction: reports.append((doing, fraction))):
        warm_up()
    shares = [share for doing, share in reports if doing == "Preparing the engine"]
    assert (shares[0], shares[-1] < 1, shares) == (0, True, sorted(shares))
    assert spell.signatures
    assert len(stamp.signatures) == 1
