# @package _global_
# Eigen-PEP Table 2: the close-set settings, with the paper's 8 px SIFT.
defaults:
  - celebrity_closed
  - _self_

method:
  descriptor: sift
  window: 8
