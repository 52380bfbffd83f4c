# @package _global_
# Eigen-PEP Table 2: all eight settings.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: celebrity_closed,celebrity_open
