site_name: pypyip-jax
site_dir: build/site
use_directory_urls: false # so that the pages open from the disk
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
watch: [README.md, CHANGELOG.md, pypyip_jax]

theme:
  name: readthedocs
  highlightjs: false # it would come from the network
  navigation_depth: 3
extra_css: [extra.css]

nav:
  - Home: index.md
  - Using it:
      - When to choose it: choosing.md
      - guide.md
      - input.md
      - formats.md
      - labels.md
      - datasets.md
      - output.md
      - posterior.md
      - tracking.md
      - anndata.md
      - arviz.md
      - extensions.md
      - files.md
  - How it works:
      - model.md
      - sampler.md
      - performance.md
      - paper.md
      - paper/results.md
  - API reference:
      - Overview: reference/index.md
      - reference/fitting.md
      - reference/result.md
      - reference/networks.md
      - reference/model.md
      - reference/kernels.md
  - Project:
      - contributing.md
      - changelog.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            extensions: [docs/hooks.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
