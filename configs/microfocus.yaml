# A laboratory cone beam: a gallium-jet microfocus source magnifies fibres and a bead 20 times onto a photon counter.
source:
  spectrum:                          # Ga K-alpha and K-beta; a measured one is {file: tube.csv}
    - {energy: 9.25 keV, photons: 0.87}
    - {energy: 10.26 keV, photons: 0.13}
  distance: 10 cm
  size: 5 um
sample:
  - {shape: cylinder, radius: 40 um, material: nylon, position: {x: -170 um}, rotation: {axis: z, angle: 12 deg}}
  - {shape: cylinder, radius: 15 um, material: nylon, position: {y: 150 um}, rotation: {axis: z, angle: 80 deg}}
  - {name: bead, shape: ellipsoid, radii: [130 um, 100 um, 100 um], material: nylon, position: {x: 90 um, y: -50 um}}
  - {shape: sphere, radius: 35 um, material: air, position: {x: 120 um, y: -60 um}, inside: bead}
detector:
  distance: 1.9 m
  pixel_size: 55 um
  width: 256
  height: 256
  sensor: {material: Si, thickness: 500 um}
  threshold: 5 keV
  photons: 20000
  dead_pixels: 0.0003
retrieval: {material: nylon}
