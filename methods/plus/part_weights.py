"""How much each part counts, by how well the faces of genuine pairs agree in it.

The weights come before the PCA, which is too slow to repeat for each group of the validation scores. So each
training clip is weighed by the pairs of the other groups alone. Only one number is learned for a part, since
more would let a group's labels reach its validation scores through the PCA of the others.
"""

from collections.abc import Sequence

import numpy as np

from ..common.arrays import Floats, Indices, unit
from ..pep.validation import Mask


def weigh_parts(parts: Floats, pairs: Indices, groups: Sequence[Mask], power: float) -> Floats:
    """Learn the weights, and apply them in place to `parts`, which is clips × parts × size.

    `pairs` are genuine pairs of those clips, and `groups` are sets of them that share no person.
    """
    cosines = np.empty((len(pairs), parts.shape[1]), np.float32)
    for row, (first, second) in zip(cosines, pairs, strict=True):
        np.vecdot(unit(parts[first]), unit(parts[second]), out=row)
    weights = _weights(cosines, power)
    by_clip = np.tile(weights, (len(parts), 1))
    for group in groups:
        by_clip[group] = _weights(cosines[~group[pairs].any(axis=1)], power)
    parts *= by_clip[:, :, None]
    return weights


def _weights(cosines: Floats, power: float) -> Floats:
    """Each part's mean cosine, to a power. An added cosine of 1 evens out scant evidence."""
    return np.asarray(((np.maximum(cosines.sum(axis=0), 0) + 1) / (len(cosines) + 1)) ** power, np.float32)
