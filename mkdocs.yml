site_name: xact
site_description: Fast, accurate Array API functions and activations for any array library
hooks: [tools/docs/reference.py]
theme:
  name: readthedocs
  navigation_depth: 2
markdown_extensions:
  - toc: {permalink: true}
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Getting started: index.md
  - Guide:
      - Array libraries: backends.md
      - Fusion and gradients: fusion.md
      - Layers: layers.md
      - The Array API: array-api.md
      - CUDA: cuda.md
      - Property testing: testing.md
      - From Paddle or PyTorch: migrating.md
  - Measurements:
      - Accuracy: accuracy.md
      - Performance: performance.md
  - API reference: # written from the docstrings by the hook
      - xact: reference/xact.md
      - xact.nn.functional: reference/xact.nn.functional.md
      - xact.nn: reference/xact.nn.md
      - xact.linalg: reference/xact.linalg.md
      - xact.fft: reference/xact.fft.md
      - xact.testing: reference/xact.testing.md
  - Architecture: architecture.md
