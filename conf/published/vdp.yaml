# The rates are as printed. The all-frames counts add up to 7,754, while the paper's text says 7,745.
format: 1
source: Essa and Asari
citation: >-
  A. E. Essa and V. K. Asari, "Video-to-video Pose and Expression Invariant Face Recognition using
  Volumetric Directional Pattern".
tables:
  - where: Table 1
    dataset: ytc
    protocol: frame_identification
    size: {gallery_people: 47, same_scene: true}
    conditions:
      splits: the authors' unpublished choice
      folds: 1
      extent: whole
      crop: 64x64
      frame_policy: all
      outside_data: false
    figures:
      - name: VDP, all frames
        metrics: {rank_1: 97.39, frames_kept_share: 100}
        counts: {frames_right: 7552, frames_wrong: 202, matching_seconds: 16920}
        method: vdp
        remark: the paper does not say how codes become histograms
      - name: VDP, K-F1
        metrics: {rank_1: 77.5, frames_kept_share: 13.7}
        counts: {frames_right: 824, frames_wrong: 239, matching_seconds: 312}
        method: vdp_keyframes
        remark: &key_frames the paper gives neither its key-frame constant nor how codes become histograms
      - name: VDP, K-F2
        metrics: {rank_1: 83.09, frames_kept_share: 33.7}
        counts: {frames_right: 2168, frames_wrong: 441, matching_seconds: 1938}
        method: vdp_keyframes
        remark: *key_frames
      - name: VDP, K-F3
        metrics: {rank_1: 83.65, frames_kept_share: 41.0}
        counts: {frames_right: 2656, frames_wrong: 519, matching_seconds: 2748}
        method: vdp_keyframes
        remark: *key_frames
