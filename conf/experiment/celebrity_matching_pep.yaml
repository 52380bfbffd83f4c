# @package _global_
# Eigen-PEP section 4.2: matching time against PEP + SVM, with 1,000 people.
defaults:
  - override /method: eigen_pep
  - override /dataset: celebrity1000
  - override /protocol: identification

method:
  window: 12 # the same share of the face as the 20 px that reproduce the paper on LFW
  step: 1
  parts: 200
  mirror: false # the paper mentions mirrored frames only for its other data sets

protocol:
  people: 1000
  probe_clips: 1 # the SVM needs seconds for each probe
  gallery_share: 0.7 # the paper gives no share
  draws: 1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: eigen_pep,pep_svm
