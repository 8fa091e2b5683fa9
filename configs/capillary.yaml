# Glass beads in water in a capillary. Each body displaces the one that it is inside.
materials:
  glass: {formula: SiO2, density: 2.2 g/cm3}
source:
  energy: 25 keV
  bandwidth: 2 %                     # a multilayer monochromator
sample:
  - {name: capillary, shape: cylinder, radius: 170 um, material: Kapton}
  - {name: filling, shape: cylinder, radius: 150 um, material: water, inside: capillary}
  - shape: sphere_pack
    count: 120
    radius: {min: 8 um, max: 28 um}
    container: {radius: 150 um, length: 460 um}
    seed: 7
    material: glass
    inside: filling
detector:
  distance: 10 cm
  pixel_size: 1.6 um
  width: 256
  height: 256
  photons: 30000
retrieval: {material: glass}
