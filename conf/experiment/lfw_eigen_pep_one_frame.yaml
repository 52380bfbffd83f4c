# @package _global_
# Eigen-PEP Table 3: one frame.
defaults:
  - lfw_eigen_pep
  - _self_

method:
  mirror: false
