# @package _global_
# PEP with an RBF SVM on LFW: the baseline behind Table 3's APEM row.
defaults:
  - override /method: pep_svm
  - override /dataset: lfw
  - override /protocol: verification
