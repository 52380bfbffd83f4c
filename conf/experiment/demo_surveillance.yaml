# @package _global_
# The demo's part on uncut footage: a crop of the face alone against one with its background.
defaults:
  - override /method: eigen_pep
  - override /dataset: synthetic_footage
  - override /protocol: surveillance

method:
  parts: 64
  window: 16
  step: 4
  em_steps: 5
  em_descriptors: 10000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.margin: 0.8,1.32
