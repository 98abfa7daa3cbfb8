"""Loads Compress's kernels ahead of the first picture, compiling them on the first run."""

import numpy as np

from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.photo.problem import prepare
from kmeans_studio.jobs.photo.result import compress
from kmeans_studio.jobs.photo.settings import DEFAULT_RUN, Settings


def warm_up() -> None:
    picture = Picture(Origin("sample"), np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
    compress(prepare(picture, Settings()), DEFAULT_RUN)[1].error_map()
