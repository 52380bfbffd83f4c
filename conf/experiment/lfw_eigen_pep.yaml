# @package _global_
# Eigen-PEP Table 3: two frames (each image and its mirror), with the descriptor chosen on View 1.
defaults:
  - override /method: eigen_pep
  - override /dataset: lfw
  - override /protocol: verification
