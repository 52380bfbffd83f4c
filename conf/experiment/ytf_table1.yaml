# @package _global_
# Eigen-PEP Table 1 and Figure 4: plain, mirrored, and with corrected labels.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: ytf_eigen_pep_plain,ytf_eigen_pep,ytf_eigen_pep_corrected
