# The options of method, dataset and protocol come from the plugins' constructors: see `vfbench list`.
# The comment after a key is its help there, and in docs/settings.md.
defaults:
  - method: eigen_pep # The method to evaluate. Its settings are `method.KEY`.
  - dataset: synthetic # The data set to test on. Its settings are `dataset.KEY`.
  - protocol: verification # What to train on, and what to compare. Its settings are `protocol.KEY`.
  - preprocess: auto # How faces are cropped; by default, as the method asks. Its settings are `preprocess.KEY`.
  - quality: null # What scores each face, for `dataset.frame_policy=best:N` or `aggregate=weighted`. Its settings are `quality.KEY`.
  - aggregate: mean # How the vectors of a clip's frames are pooled. Its settings are `aggregate.KEY`.
  - dataset@train: null # Another data set to train on. Its settings are `train.KEY`.
  - dataset@distractors: null # Another data set, whose people enlarge the gallery. Its settings are `distractors.KEY`.
  - index: exact # How a gallery is searched. Its settings are `index.KEY`.
  - _self_
  # The preset comes last, so that it can set anything.
  - experiment: null # A preset. Keys on the command line win over it.
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

name: null # What the report and MLflow call the run.
seed: 0 # The seed of drawn splits and of training, from 0 to 2³² − 1.
train_seed: null # Another seed for training alone, which leaves the trials as they are. The report joins such runs in one row.
save_model: null # Whether to save what the method or aggregator learned. With `null`, it is saved if it takes up to 64 MB.
fitted: null # An earlier run, whose model takes the place of training. Give its folder, its name or `last`.
fitted_fold: null # The fold whose model `fitted` takes, if that run fitted several.
results_dir: results # The folder for runs, reports, the cache and the MLflow store.
n_jobs: -1 # The threads of each run. With -1, the runs that go at once share all cores.
cache: true # Whether to reuse finished work. An interrupted run needs this to resume.
cache_dir: null # A cache that several results folders share. By default each has its own, in <results_dir>/cache.
cache_gb: 10 # The cache's size limit, in GB. Beyond it, the least recently used entries are deleted.
isolate: true # Whether a serial sweep runs in a worker process, so that a crash ends only one run.

detector: {} # The settings of the face detector, as `detector.KEY`. `preprocess.detector` chooses it.
tracker: {} # The settings of the face tracker, as `tracker.KEY`. `preprocess.tracker` chooses it.

probe: # degrade the probes alone, before faces are sought in them
  blur: null # Blur the probes by a Gaussian with this standard deviation, in pixels.
  resolution: null # Shrink the probes until the face is this many pixels wide.
  noise: null # Add Gaussian noise with this standard deviation to the probes, in levels of 255.
  jpeg: null # Compress the probes as JPEG at this quality, from 1 to 100.
  frames: null # Keep only this many consecutive frames of each probe.
  share: null # Change the pictures of only this share of each probe's frames, from 0 to 1. The seed chooses them.

dask:
  scheduler: null # The address of a running Dask scheduler, whose workers then share a run's clips.

tracking:
  enabled: true # Whether to log runs to MLflow.
  upload_faces: false # Whether pictures of faces may also go to a remote MLflow artifact store.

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
