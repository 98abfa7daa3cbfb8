from dataclasses import replace

from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import compress
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Settings


def picture_of(pixels):
    return Picture(Origin("sample"), pixels)


def problem_of(pixels, **settings):
    return prepare(picture_of(pixels), Settings(**settings))


def quantized(pixels, k=16, **settings):
    return compress(problem_of(pixels, **settings), replace(DEFAULT_RUN, k=k))[1]
