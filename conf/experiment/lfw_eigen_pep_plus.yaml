# @package _global_
# Eigen-PEP+ on LFW, image-restricted with no outside data.
defaults:
  - override /method: eigen_pep_plus
  - override /dataset: lfw
  - override /protocol: verification
