site_name: Covey
site_description: An entity-component-system library for Python games and simulations
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [dataclasses, tools/api.py]
            filters: ["!^_(?!_(init|getitem)__)"]
            docstring_style: null
            group_by_category: false
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            line_length: 100
            show_attribute_values: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
extra_css: [manual.css]
nav:
  - index.md
  - Start: [installing.md, tutorial.md, demos.md, styles.md, esper.md, modelling.md, errors.md]
  - The world: [components.md, queries.md, systems.md, relations.md, objects.md]
  - Speed: [speed.md, compiled.md, space.md, performance.md]
  - State: [saving.md, scenes.md]
  - Games: [programs.md, own-loop.md, physics.md, drawing.md, maps.md, sound.md, input.md]
  - Tools: [inspector.md, sweeps.md]
  - Reference: [rules.md, reference.md, reference-games.md, reference-tools.md, limits.md, formats.md]
  - The project: [architecture.md, contributing.md]
