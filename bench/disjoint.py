"""SciPy's disjoint sets, without the half of SciPy that their public module loads."""

try:
    from scipy._lib._disjoint_set import DisjointSet
except ImportError:
    from scipy.cluster.hierarchy import DisjointSet

__all__ = ["DisjointSet"]
