# For scripts/site.sh.
site_name: phaseline
docs_dir: !ENV PHASELINE_PAGES
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]
use_directory_urls: false
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
validation: {anchors: warn, omitted_files: warn}
nav:
  - README.md
  - docs/install.md
  - Tutorials: [docs/tutorials/synchrotron.md, docs/tutorials/measured.md, docs/tutorials/tube.md]
  - Using it: [docs/commands.md, docs/python.md, docs/clusters.md, docs/files.md, docs/live.md, docs/migrating.md]
  - Simulating: [docs/experiment.md, docs/gallery.md, docs/simulation.md, docs/validation.md, docs/techniques.md]
  - Reconstructing: [docs/retrieval.md, docs/holography.md, docs/differential.md, docs/tomography.md, docs/filters.md]
  - Reference: [docs/reference/keys.md, docs/reference/flags.md, docs/reference/python.md]
  - The project: [docs/performance.md, docs/compatibility.md, docs/architecture.md]
