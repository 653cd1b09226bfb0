site_name: cwsflow
site_description: A Prefect and Ray workflow that keeps a Chinese word segmenter current
site_dir: build/site
use_directory_urls: false  # so that the built pages also open from disk
strict: true
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/generate_references.py]

theme:
  name: material
  font: false  # the theme would otherwise download its fonts
  features: [content.code.copy, navigation.sections, navigation.footer]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Overview: index.md
  - Tutorials:
      - tutorial/first-model.md
      - tutorial/new-domain.md
  - How-to guides:
      - how-to/install.md
      - how-to/segment-text.md
      - how-to/dictionaries.md
      - how-to/tags-and-keywords.md
      - how-to/search.md
      - how-to/dataframes.md
      - how-to/corrections.md
      - how-to/review.md
      - how-to/no-corpus.md
      - how-to/service.md
      - how-to/nightly.md
      - how-to/registry.md
      - how-to/package.md
      - how-to/serve.md
      - how-to/integrations.md
      - how-to/large-corpora.md
      - how-to/graphs.md
      - how-to/studies.md
      - how-to/gpu.md
      - how-to/cluster.md
      - how-to/deploy.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/python.md
      - reference/input.md
      - reference/output.md
      - reference/rules.md
      - reference/gate.md
      - reference/storage.md
      - reference/failures.md
      - reference/accuracy.md
      - reference/performance.md
      - reference/scale.md
  - Explanation:
      - explanation/architecture.md
      - explanation/models.md
      - explanation/tagging.md
      - explanation/incremental.md
      - explanation/gpu.md
