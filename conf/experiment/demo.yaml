# @package _global_
# The four main methods on synthetic faces, under verification and identification.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: demo_pep,demo_vdp
