# The options of method, dataset and protocol come from the plugins' constructors: see `vfbench list`.
defaults:
  - method: eigen_pep
  - dataset: synthetic
  - protocol: verification
  - preprocess: auto # how faces are cropped; by default as the method declares
  - aggregate: mean # how an embedding method's frames are pooled
  - dataset@train: null # another data set to train on
  - dataset@distractors: null # another data set, whose people enlarge a surveillance gallery
  - _self_
  - experiment: null # a preset; it comes last, so that it can set anything
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

name: null # what reports and MLflow call the run
seed: 0 # of drawn splits and of training
results_dir: results # runs, cache, reports and the MLflow store
n_jobs: -1 # threads per cell; -1 shares the cores among the cells that run at once
cache: true # reuse finished work; an interrupted run needs it to resume
cache_gb: 10 # beyond this size, the least recently used entries go
isolate: true # run a serial sweep's cells in a worker process, so that a crash ends only one cell

detector: {} # settings of the detector that preprocess.detector names, or else of the default one
tracker: {} # likewise for preprocess.tracker

probe: # degrade the probes alone, before faces are sought in them
  blur: null # a Gaussian's deviation, in pixels
  resolution: null # the face's side, in pixels
  noise: null # a Gaussian's deviation, in levels of 255
  jpeg: null # the quality, from 1 to 100
  frames: null # so many consecutive frames of each clip

dask:
  scheduler: null # the address of a running Dask scheduler, to spread a cell's clips over its workers

tracking:
  enabled: true # log to MLflow
  upload_faces: false # send pictures of faces to a remote artifact store too

# vfbench makes the folders, under results_dir, and each run's has its resolved config.
hydra:
  output_subdir: null
  job:
    name: vfbench
    chdir: false
  run:
    dir: ""
  sweep:
    dir: ""
    subdir: ""
