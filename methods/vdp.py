"""VDP: Essa and Asari, "Video-to-video Pose and Expression Invariant Face Recognition using Volumetric
Directional Pattern".

1. Eight Kirsch masks respond at each pixel of a frame and of its two neighbours (equations 1 to 3).
2. The strongest responses in each of the three set their bits in a 24-bit code (equation 4).
3. Each byte of the code has a histogram in each cell of a grid; chi-square compares them (equation 5).

Two clips score minus the distance of their two nearest frames. Nothing is learned.
"""

from collections.abc import Sequence

from bench import register

from .common.arrays import Indices
from .directional.base import DirectionalMethod
from .directional.codes import Bytes
from .directional.volumes import neighbour_triples


@register("vdp")
class Vdp(DirectionalMethod):
    """Volumetric directional patterns of all frames, matched by the nearest frame in chi-square."""

    def volumes(self, greys: Sequence[Bytes], gaps: Sequence[int]) -> Indices:
        return neighbour_triples(len(greys), gaps)
