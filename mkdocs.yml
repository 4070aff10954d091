# For Zensical, which reads MkDocs's settings. `make docs` builds it.
site_name: cardsim-parallel
docs_dir: build/manual  # docs/build.py fills it
use_directory_urls: false  # so that the site also opens from a disk

theme:
  font: false  # which would be fetched from the network
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_overloads: false
            separate_signature: true
            docstring_section_style: list
            members_order: source
            filters: ["!^_"]

nav:
  - index.md
  - Your own simulation:
      - Start: start-simulation.md
      - recipes.md
      - parfor.md
      - studies.md
      - answers.md
      - iterations.md
      - compiled.md
      - choosing.md
  - Card games:
      - Start: start-cards.md
      - baccarat.md
      - blackjack.md
      - variants.md
      - charts.md
      - best-play.md
      - side-bets.md
      - trips.md
      - sweeps.md
      - cards-in-python.md
  - For both:
      - commands.md
      - long-runs.md
      - clusters.md
      - reproducibility.md
  - Look up:
      - reference.md
      - glossary.md
      - performance.md
      - validation.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - architecture.md
