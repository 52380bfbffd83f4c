# @package _global_
# VDP Table 1 and Figures 7 and 8: the three key-frame settings, and all frames.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: ytc_vdp_kf1,ytc_vdp_kf2,ytc_vdp_kf3,ytc_vdp
