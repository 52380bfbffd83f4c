# @package _global_
# Identification across YouTube Faces videos, by a model trained on LFW.
defaults:
  - override /method: eigen_pep
  - override /dataset: ytf
  - override /protocol: identification
  - override /dataset@train: lfw

dataset:
  source: frames
  margin: 1.32 # as in the central 150×150 of LFW
  size: 150

protocol:
  splits: drawn
