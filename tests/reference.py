"""Plain numpy k-means, to check the product against."""

import numpy as np


def nearest(points, centers):
    return ((points[:, None] - np.asarray(centers)) ** 2).sum(2).argmin(1)


def lloyd_step(points, centers):
    labels = nearest(points, centers)
    return np.array([points[labels == at].mean(0) for at in range(len(centers))])


def cost(points, centers):
    return ((points - np.asarray(centers)[nearest(points, centers)]) ** 2).sum()
