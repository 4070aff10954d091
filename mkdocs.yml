site_name: cardsim-parallel
strict: true
use_directory_urls: false  # so that the site also opens from a disk
exclude_docs: /hooks.py
hooks: [docs/hooks.py]

theme:
  name: material
  font: false  # which would be fetched from the network
  features: [content.code.copy, navigation.sections]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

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
