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
  - Guides:
      - A study in your browser: guides/page.md
      - A lab campaign, with no Python: guides/lab.md
      - A simulator, unattended: guides/simulator.md
      - Predictions and their errors: guides/predictions.md
      - The best rows, and those that pass: guides/search.md
      - Search within ranges: guides/ranges.md
      - Plates and earlier results: guides/plates.md
      - Which factors matter: guides/effects.md
      - How often does it fail?: guides/shares.md
      - Totals, audits and evaluations: guides/totals.md
      - Detection limits, ranges and molecules: guides/bench.md
      - Embeddings, fingerprints and spectra: guides/wide.md
      - Budgets in money: guides/prices.md
      - Batches, old labels and failures: guides/batches.md
      - The trend's bound, and when to stop: guides/bounds.md
      - Losses, links and features: guides/models.md
      - Data frames and scikit-learn: guides/ecosystem.md
      - Large pools: guides/large-pools.md
  - Methods:
      - Choosing a method: methods.md
      - How auto works: auto.md
      - From paper to code: papers.md
      - The papers, reproduced: reproduction.md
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
