# @package _global_
# The four main methods on synthetic faces, under verification and identification; and drawn footage.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: demo_pep,demo_vdp,demo_surveillance
