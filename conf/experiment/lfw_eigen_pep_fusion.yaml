# @package _global_
# Eigen-PEP Table 3: SIFT and LBP fused.
defaults:
  - override /method: eigen_pep_fusion
  - override /dataset: lfw
  - override /protocol: verification
