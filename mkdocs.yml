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
  - Tutorials:
      - Find a formulation in the browser: tutorials/formulation.md
      - Screen a reaction: tutorials/reaction-screen.md
      - Estimate a failure probability: tutorials/failure-probability.md
      - Predict a compound library: tutorials/compound-library.md
      - Audit a ledger: tutorials/audit.md
      - Solve the papers' own problems: tutorials/papers.md
  - How-to, ways of working:
      - Run a study in your browser: how-to/use-the-page.md
      - Run a lab campaign from the command line: how-to/label-from-the-command-line.md
      - Run a simulator unattended: how-to/run-a-simulator.md
      - Work in batches from Python: how-to/work-in-batches.md
  - How-to, questions:
      - Predict every row: how-to/predict-every-row.md
      - Find the best rows, or those that pass: how-to/find-the-best-rows.md
      - Search within ranges: how-to/search-within-ranges.md
      - Match a value: how-to/match-a-value.md
      - Trade off several goals: how-to/trade-off-several-goals.md
      - Estimate how often something fails: how-to/estimate-a-failure-rate.md
      - Estimate a total or a mean: how-to/estimate-a-total.md
      - See which factors matter: how-to/see-which-factors-matter.md
      - Estimate coefficients: how-to/estimate-coefficients.md
      - Share a report: how-to/share-a-report.md
  - How-to, in the lab:
      - Order runs that share a setting: how-to/order-plates.md
      - Use results that you already have: how-to/use-earlier-results.md
      - Keep to a budget in money: how-to/keep-to-a-budget.md
      - Measure several results on each row: how-to/measure-several-targets.md
      - Record results beyond a detection limit: how-to/record-detection-limits.md
      - Handle failed rows and doubtful results: how-to/handle-failed-and-doubtful-results.md
  - How-to, data and models:
      - Learn from molecules: how-to/use-molecules.md
      - Learn from text, embeddings or spectra: how-to/use-text-and-spectra.md
      - Choose a model: how-to/choose-a-model.md
      - Work with data frames and scikit-learn: how-to/use-data-frames.md
      - Choose from millions of rows: how-to/handle-large-pools.md
  - Methods:
      - In outline: methods/index.md
      - Sampling designs: methods/designs.md
      - The default method: methods/auto.md
      - Models: methods/models.md
      - Wide pools: methods/wide-pools.md
      - The predictive distribution: methods/predictive-distribution.md
      - The error and the bound: methods/error.md
      - Coefficient intervals: methods/coefficients.md
      - Totals: methods/totals.md
      - Searches: methods/searches.md
      - Trade-offs and matches: methods/trade-offs.md
      - Shares: methods/shares.md
      - Sensitivity: methods/sensitivity.md
      - Stopping rules: methods/stopping.md
      - The papers' sampling methods: methods/sampling.md
      - From paper to code: methods/papers.md
      - The papers, reproduced: methods/reproduction.md
  - Reference:
      - Python: reference/python.md
      - Command line: reference/command-line.md
      - Files of results: reference/results.md
      - JSON output: reference/json.md
      - Candidates from ranges: reference/candidates.md
      - Files and limits: reference/files.md
      - Warnings and errors: reference/notices.md
      - Glossary: reference/glossary.md
  - Benchmarks:
      - Method and data: benchmarks/index.md
      - Predictions: benchmarks/predictions.md
      - Labels needed: benchmarks/labels.md
      - When the model is right: benchmarks/links.md
      - Searches and specifications: benchmarks/search.md
      - Searches within ranges: benchmarks/ranges.md
      - Trade-offs: benchmarks/trade-offs.md
      - Which inputs matter: benchmarks/sensitivity.md
      - Small shares: benchmarks/shares.md
      - Totals, quantiles and audits: benchmarks/totals.md
      - Wide pools: benchmarks/wide.md
      - Yes-or-no labels and counts: benchmarks/outcomes.md
      - Calibration: benchmarks/calibration.md
      - Speed and memory: benchmarks/speed.md
      - The page's sliders: benchmarks/page.md
  - Architecture: architecture.md
