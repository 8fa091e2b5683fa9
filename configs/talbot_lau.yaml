# A Talbot-Lau interferometer. G1 makes fringes of 15 um, G2 turns their shift into brightness as it is stepped, and G0
# cuts a source that would wash them out into slits whose fringes coincide. `phaseline check` gives the periods that match.
# docs/techniques.md compares it with the other techniques, which share this tube, sample and detector.
materials:
  powder:                            # too fine for any pixel, so it shows only in the dark field
    name: PMMA
    microstructure: {material: Al, diameter: 2 um, volume_fraction: 0.08}
source:
  tube: {anode: W, voltage: 40 kV, current: 150 uA, anode_angle: 12 deg}
  filters: {material: Al, thickness: 1 mm}
  distance: 40 cm
  size: 20 um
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
  exposure: 200 s
optics:
  - {name: G0, shape: grating, period: 10.081 um, thickness: 40 um, material: Au, position: {z: -37 cm}}
  - name: G1
    shape: grating
    period: 6.1 um
    material: Ni
    phase_shift: 90 deg              # with the design energy, this sets the thickness
    design_energy: 25 keV
    position: {z: 25 cm}
  - name: G2
    shape: grating
    period: 15.447 um
    thickness: 40 um
    material: Au
    fill: PMMA                       # the resist that stays between the bars
    substrate: {material: Si, thickness: 200 um}
    position: {z: 120 cm}
    rotation: {axis: z, angle: 0.45 deg}   # for a few moire fringes, from which the steps' errors are found
scan:
  stepping: {optic: G2, steps: 8, error: 100 nm}   # over one period; the flats are stepped alike
retrieval: {material: PMMA}
validation:
  feature: {body: drop, against: rod}
  truth: [PMMA, water, powder]
  dose: 0.2 Gy                       # which sets the exposure
