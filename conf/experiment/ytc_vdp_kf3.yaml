# @package _global_
# VDP Table 1: K-F3, which keeps 41.0% of the frames in the paper.
defaults:
  - override /method: vdp_keyframes
  - override /dataset: ytc
  - override /protocol: frame_identification

method:
  a: 0.24
