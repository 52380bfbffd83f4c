# @package _global_
# Eigen-PEP Table 1: with mirrored frames and the paper's 8 px SIFT.
defaults:
  - ytf_eigen_pep
  - _self_

method:
  descriptor: sift
  window: 8
