# @package _global_
# VDP Table 1: K-F2, which keeps 33.7% of the frames in the paper.
defaults:
  - override /method: vdp_keyframes
  - override /dataset: ytc
  - override /protocol: frame_identification

method:
  a: 0.43
