# The classic test of Paganin's method: a PMMA sphere in the near field, with no noise.
#   phaseline simulate configs/sphere.yaml -o sphere
#   phaseline retrieve sphere -o thickness.tif
source:
  energy: 15 keV
sample:
  - {shape: sphere, radius: 40 um, material: PMMA}
detector:
  distance: 5 cm
  pixel_size: 1 um
  width: 256
  height: 256
