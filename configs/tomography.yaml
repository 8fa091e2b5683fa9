# A noisy phase-contrast scan of a porous grain, with its axis off the middle, to be reconstructed.
#   phaseline simulate configs/tomography.yaml -o grain --save volume
#   phaseline reconstruct grain -o delta.tif --quantity delta --remove-stripes
source:
  energy: 15 keV
sample:
  - {name: grain, shape: ellipsoid, radii: [68 um, 48 um, 55 um], position: {x: 8 um}, material: Al}
  - shape: sphere_pack
    count: 25
    radius: {min: 3.5 um, max: 11 um}
    container: {radius: 42 um}
    position: {x: 12 um}
    seed: 3
    material: air
    inside: grain
detector:
  distance: 5 mm
  pixel_size: 1 um
  width: 176
  height: 112
  photons: 20000
scan: {type: tomography, projections: 240, axis_offset: 3.65 um, flats: 20}
simulation: {supersampling: 6}
retrieval: {material: Al}
