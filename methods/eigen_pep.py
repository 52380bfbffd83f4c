"""Eigen-PEP: Li, Hua, Shen, Lin and Brandt, "Eigen-PEP for Video Face Recognition", 2014.

1. A spherical Gaussian mixture over SIFT descriptors and their locations gives the parts (equation 1).
2. In each frame, each part selects its most probable descriptor (equation 2).
3. The selections are averaged over all frames, and PCA shortens the mean to a template (equation 3).
4. A joint Bayesian classifier scores two templates (equations 6 to 8). It is fitted by EM where the protocol
   gives identities, and from pairs otherwise.

All that follows selection is linear, so `merge` and `retire` update a template without its other frames
(equations 4 and 5).
"""

from bench import register

from .pep.gallery import Gallery, Match
from .pep.model import Model
from .pep.projected import ProjectedPep
from .pep.template import Template, merge, retire

__all__ = ["EigenPep", "Gallery", "Match", "Model", "Template", "merge", "retire"]


@register("eigen_pep")
class EigenPep(ProjectedPep):
    """Eigen-PEP with a joint Bayesian classifier: parts averaged over frames, then PCA."""

    pooling = "mean"
