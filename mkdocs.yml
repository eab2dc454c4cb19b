site_name: frugalfit
theme:
  name: readthedocs
markdown_extensions:
  - tables
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            inherited_members: true
            members_order: source
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start here: index.md
  - How-to:
      - A study in your browser: how-to/use-the-page.md
      - A lab campaign, with no Python: how-to/label-from-the-command-line.md
      - A simulator, unattended: how-to/run-a-simulator.md
      - Predictions and their errors: how-to/predict-every-row.md
      - The best rows, and those that pass: how-to/find-the-best-rows.md
      - Search within ranges: how-to/search-within-ranges.md
      - Plates and earlier results: how-to/order-plates.md
      - Which factors matter: how-to/see-which-factors-matter.md
      - How often does it fail?: how-to/estimate-a-failure-rate.md
      - Totals, audits and evaluations: how-to/estimate-a-total.md
      - Detection limits, ranges and molecules: how-to/record-detection-limits.md
      - Embeddings, fingerprints and spectra: how-to/use-text-and-spectra.md
      - Budgets in money: how-to/keep-to-a-budget.md
      - Batches, old labels and failures: how-to/work-in-batches.md
      - The trend's bound, and when to stop: how-to/estimate-coefficients.md
      - Losses, links and features: how-to/choose-a-model.md
      - Data frames and scikit-learn: how-to/use-data-frames.md
      - Large pools: how-to/handle-large-pools.md
  - Methods:
      - Choosing a method: methods/sampling.md
      - How auto works: methods/auto.md
      - From paper to code: methods/papers.md
      - The papers, reproduced: methods/reproduction.md
  - Reference:
      - Python: reference/python.md
      - Command line: reference/command-line.md
      - Candidates from ranges: reference/candidates.md
      - Files and limits: reference/files.md
      - Warnings and errors: reference/notices.md
  - Benchmarks:
      - Method and data: benchmarks/index.md
      - Predictions: benchmarks/predictions.md
      - Labels needed: benchmarks/labels.md
      - When the model is right: benchmarks/links.md
      - Searches and specifications: benchmarks/search.md
      - Searches within ranges: benchmarks/ranges.md
      - Which inputs matter: benchmarks/sensitivity.md
      - Small shares: benchmarks/shares.md
      - Totals, quantiles and audits: benchmarks/totals.md
      - Wide pools: benchmarks/wide.md
      - Yes-or-no labels and counts: benchmarks/outcomes.md
      - Calibration: benchmarks/calibration.md
      - Speed and memory: benchmarks/speed.md
      - The page's sliders: benchmarks/page.md
  - Architecture: architecture.md
