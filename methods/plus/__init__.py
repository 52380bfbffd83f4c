"""The steps that `eigen_pep_plus` adds to Eigen-PEP."""
