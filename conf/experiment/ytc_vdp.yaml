# @package _global_
# VDP Table 1: all frames.
defaults:
  - override /method: vdp
  - override /dataset: ytc
  - override /protocol: frame_identification
