# @package _global_
# VDP Table 1: K-F1, which keeps 13.7% of the frames in the paper.
defaults:
  - override /method: vdp_keyframes
  - override /dataset: ytc
  - override /protocol: frame_identification

method:
  a: 1.1
