# @package _global_
# Eigen-PEP Table 1: with mirrored frames.
defaults:
  - override /method: eigen_pep
  - override /dataset: ytf
  - override /protocol: verification

dataset:
  source: aligned

method:
  window: 24 # the same share of the face as the 20 px that reproduce the paper on LFW

cache_gb: 30 # The ten folds share one pass over the videos, if the cache has room for 18 GB.
