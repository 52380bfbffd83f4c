# @package _global_
# Eigen-PEP Table 1: with mirrored frames and corrected labels.
defaults:
  - ytf_eigen_pep
  - _self_

dataset:
  labels: corrected
