# @package _global_
# Eigen-PEP Figure 7: template sizes, open-set with 800 people.
defaults:
  - celebrity_open
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol.people: 800
      method.pca_size: 200,300,500,1000
