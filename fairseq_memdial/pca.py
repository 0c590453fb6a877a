"""Principal component analysis."""

import numpy as np


def principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's share of the variance, largest first, and the axes as columns."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points, rowvar=False)))
    variances = variances[::-1].clip(min=0)
    return variances / (variances.sum() or 1), axes[:, ::-1]
