site_name: rising-select
site_description: Choose a model on a budget.

nav:
  - Getting started: index.md
  - Choosing a model:
      - The selector: selector.md
      - Reading the results: results.md
      - Searching a space: searching.md
      - Budgets: budgets.md
      - From a raw table to a model: portfolio.md
      - From a CSV file to a served model: production.md
      - Reading columns: columns.md
      - Ensembles and thresholds: ensembles.md
      - Our own models: models.md
      - Supported learners: learners.md
      - How rows are split: validation.md
      - Boosters and networks: boosters.md
      - Your own learners: custom-learners.md
      - Watching a race: watching.md
      - Parallel races: parallel.md
      - Checkpoints: checkpoints.md
      - Moving from other tools: migrating.md
  - Other uses:
      - Optuna: optuna.md
      - Recipes for Optuna: optuna-recipes.md
      - The Optuna pruner: pruner.md
      - Streams: online.md
      - Any training loop: race.md
      - Simulation: simulation.md
  - Theory:
      - How it works: how-it-works.md
      - The default scheduler: default-scheduler.md
      - How settings are proposed: samplers.md
      - How streams are raced: online-method.md
      - All schedulers: schedulers.md
  - Benchmarks:
      - Overview: benchmarks/index.md
      - TabArena: benchmarks/tabarena.md
      - Losses, error bars and serving: benchmarks/production.md
      - Raw tables and AutoGluon: benchmarks/raw-tables.md
      - Many rows: benchmarks/many-rows.md
      - The portfolio and FLAML: benchmarks/portfolio.md
      - Live searches: benchmarks/search.md
      - Head to head: benchmarks/head-to-head.md
      - Optuna: benchmarks/optuna.md
      - Streams: benchmarks/online.md
      - Each call beside code by hand: benchmarks/by-hand.md
      - Reading tables: benchmarks/reading.md
      - Refitting: benchmarks/refit.md
      - The cost of stepping: benchmarks/stepping.md
      - Parallel races: benchmarks/parallel.md
      - Recorded curves: benchmarks/replay.md
      - The verdict on more budget: benchmarks/verdict.md
      - The papers: benchmarks/papers.md
  - API reference: api.md
  - Architecture: architecture.md
  - Changelog: changelog.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - toc:
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
