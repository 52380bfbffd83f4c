format: 1
source: Arashloo and Kittler 2014
citation: >-
  S. R. Arashloo and J. Kittler, MRF-Fusion-CSKDA, 2014, https://ieeexplore.ieee.org/document/6905848.
  The figure is second-hand, and has not been checked against the paper.
tables:
  - where: image-restricted, no outside data
    dataset: lfw
    protocol: verification
    size: {splits: official, pairs_per_fold: 600, view: 2}
    conditions: {folds: 10, supervision: pairs, outside_data: false}
    figures:
      - name: MRF-Fusion-CSKDA
        metrics: {accuracy: 95.89}
        method: eigen_pep_plus
        remark: >-
          MRF-Fusion-CSKDA holds the record with no outside data, and eigen_pep_plus is another method. Its
          images are not confirmed, and a run on deep-funneled ones may have an advantage
