# yaml-language-server: $schema=experiment.schema.json
# An experiment for phaseline. Every physical value carries its unit, and paths are relative to this file.
#   phaseline check FILE                     regime, sampling, dose and memory, at once
#   phaseline simulate FILE -o images        detector images and ground truth
#   phaseline retrieve images -o result.tif  thickness from those
#   phaseline validate FILE -o sweep         the sweep below, with a report

source:
  energy: 15 keV             # or `spectrum: {file: tube.csv}`, or a `bending_magnet`
  # distance: 30 m           # to the sample; without it, a plane wave
  # size: {x: 140 um, y: 10 um}

materials:                   # elements, NIST compounds and names such as PMMA or water need no entry
  plastic: {formula: C5H8O2, density: 1.19 g/cm3}

sample:                      # also cylinder, box, mesh, voxels, sphere_pack, thickness_map and more
  - {shape: sphere, radius: 40 um, material: plastic}
  # - {shape: cylinder, radius: 10 um, position: {x: 80 um}, material: plastic}

detector:
  distance: 5 cm             # from the sample
  pixel_size: 1 um
  width: 256
  height: 256
  photons: 100000            # for each pixel of the empty beam; without it there is no noise

# scan: {type: tomography, projections: 360, range: 180 deg}

retrieval:                   # the flags of `phaseline retrieve`, with underscores
  method: paganin

validation:
  sweep:                     # any keys of this file; several give every combination
    retrieval.delta_beta: {from: 500, to: 5000, steps: 25, spacing: log}
