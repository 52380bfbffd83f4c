# @package _global_
# Eigen-PEP Table 2 and Figure 5: the four close-set settings, on drawn splits.
defaults:
  - override /method: eigen_pep
  - override /dataset: celebrity1000
  - override /protocol: identification

method:
  window: 12 # the same share of the face as the 20 px that reproduce the paper on LFW
  step: 1
  parts: 200
  mirror: false # the paper mentions mirrored frames only for its other data sets
  pca_size: 0.9
  max_pca_clips: 20000

protocol:
  gallery_share: 0.7 # the paper gives no share
  draws: 1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol.people: 100,200,500,1000
