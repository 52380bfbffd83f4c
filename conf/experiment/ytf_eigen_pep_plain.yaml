# @package _global_
# Eigen-PEP Table 1: without mirrored frames.
defaults:
  - ytf_eigen_pep
  - _self_

method:
  mirror: false
