site_name: sigpca
site_description: Decompose, clean and denoise multichannel signals
strict: true
use_directory_urls: false
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
extra_css:
  - style.css
nav:
  - Home: index.md
  - Walk-throughs:
      - start/eeg.md
      - start/sensors.md
      - start/pca.md
  - Decomposing:
      - decompose.md
      - rotations.md
      - ssa.md
      - explore.md
      - primers.md
      - plots.md
  - EEG:
      - eeg.md
      - studies.md
      - review.md
      - erp.md
  - Sensors:
      - sensors.md
      - gaps.md
      - monitoring.md
  - Data:
      - files.md
      - eeg-files.md
      - tables.md
      - large-data.md
  - Methods:
      - methods/decomposition.md
      - methods/rank.md
      - methods/rotations.md
      - methods/ssa.md
      - methods/eeg.md
      - methods/denoising.md
      - methods/gaps.md
      - methods/monitoring.md
      - bibliography.md
  - Reference:
      - api.md
      - commands.md
      - scikit-learn.md
      - other-tools.md
      - benchmarks.md
      - architecture.md
