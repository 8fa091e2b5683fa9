# Speckle tracking. A membrane of grains marks the beam with a random pattern, which refraction moves along both axes.
# Each position of the membrane shows the sample through another pattern.
# docs/techniques.md compares it with the other techniques, which share this tube, sample and detector.
materials:
  powder:                            # too fine for any pixel, so it shows only in the dark field
    name: PMMA
    microstructure: {material: Al, diameter: 2 um, volume_fraction: 0.08}
source:
  tube: {anode: W, voltage: 40 kV, current: 150 uA, anode_angle: 12 deg}
  filters: {material: Al, thickness: 1 mm}
  distance: 40 cm
  size: 5 um
sample:
  - {name: rod, shape: cylinder, radius: 0.4 mm, material: PMMA, position: {x: -0.4 mm}}
  - {name: drop, shape: sphere, radius: 0.2 mm, material: water, inside: rod, position: {x: -0.4 mm}}
  - {shape: sphere, radius: 0.3 mm, material: powder, position: {x: 0.5 mm}}
detector:
  type: counting
  sensor: {material: CdTe, thickness: 750 um}
  distance: 120 cm                   # so a pixel is 12.5 um at the sample
  pixel_size: 50 um
  width: 160
  height: 80
  exposure: 50 s
optics:
  - {name: membrane, shape: membrane, grain_size: 45 um, layers: 4, material: Al, position: {z: -1 mm}}
scan:
  stepping: {optic: membrane, steps: 8}
simulation: {supersampling: 20}
retrieval: {material: PMMA}
validation:
  feature: {body: drop, against: rod}
  truth: [PMMA, water, powder]
  dose: 0.2 Gy                       # which sets the exposure
