# @package _global_
# Eigen-PEP Table 3: the two-frame PEP representation with joint Bayesian.
defaults:
  - override /method: pep_jb
  - override /dataset: lfw
  - override /protocol: verification
