format: 1
source: Arashloo and Kittler 2014
citation: >-
  S. R. Arashloo and J. Kittler, "Class-Specific Kernel Fusion of Multiple Descriptors for Face Verification Using
  Multiscale Binarised Statistical Image Features", IEEE Transactions on Information Forensics and Security 9(12), 2014.
tables:
  - where: LFW results page
    dataset: lfw
    protocol: verification
    size: {splits: official, pairs_per_fold: 600, view: 2}
    conditions: {folds: 10, supervision: pairs, outside_data: false}
    figures:
      - name: MRF-Fusion-CSKDA
        metrics: {accuracy: 95.89}
        remark: >-
          MRF-Fusion-CSKDA holds the record with no outside data. Its images are not confirmed, and a run on
          deep-funneled ones may have an advantage
