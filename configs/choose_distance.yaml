# Which distance, and which delta/beta, suit small plastic beads at a fixed dose?
#   phaseline validate configs/choose_distance.yaml -o choice
source:
  energy: 20 keV
  distance: 30 m
  size: {x: 300 um, y: 30 um}
sample:
  - {shape: sphere_pack, count: 14, radius: {min: 8 um, max: 24 um}, container: {size: 170 um}, material: PMMA}
detector:
  distance: 10 cm
  pixel_size: 1 um
  width: 224
  height: 224
  photons: 10000
retrieval:
  padding: constant=1   # the border is empty beam
validation:
  sweep:
    detector.distance: [1 cm, 2 cm, 5 cm, 10 cm, 20 cm, 40 cm]
    retrieval.delta_beta: {from: 1000, to: 4000, steps: 15, spacing: log}
