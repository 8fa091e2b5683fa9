# Will 20 mGy show a piece of tissue in its tube of ethanol, and at which distance and energy?
#   phaseline validate configs/tissue_in_tube.yaml -o plan
source:
  energy: 20 keV
  distance: 30 m
  size: {x: 300 um, y: 30 um}
  flux: 1e9 photons/s/mm2
sample:
  - {name: tube, shape: cylinder, radius: 3 mm, material: polypropylene}
  - {name: ethanol, shape: cylinder, radius: 2.5 mm, material: ethanol, inside: tube}
  - {name: tissue, shape: sphere, radius: 0.9 mm, position: {x: 0.7 mm}, material: water, inside: ethanol}
detector:
  distance: 1 m
  pixel_size: 30 um
  width: 256
  height: 96
  exposure: 1 ms
scan: {type: tomography, projections: 160}
simulation:
  supersampling: {x: 8, y: 2}   # quick, and ample for the tissue; a warning says that the tube's own rim wants far more
retrieval: {material: water}
validation:
  feature: {body: tissue, against: ethanol}
  objective: cnr
  dose: 20 mGy
  in: slices
  optimize:
    detector.distance: {from: 1 cm, to: 3 m}
    source.energy: {from: 8 keV, to: 40 keV}
