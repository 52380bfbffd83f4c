# @package _global_
# Eigen-PEP Table 3: two frames, with the paper's 8 px SIFT.
defaults:
  - lfw_eigen_pep
  - _self_

method:
  descriptor: sift
  window: 8
