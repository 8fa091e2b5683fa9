format_version: 1
source:
  energy: 15 keV
sample:
  - {shape: sphere, radius: 6 um, material: PMMA}
detector:
  distance: 2 cm
  pixel_size: 1 um
  width: 32
  height: 28
  type: ideal
  psf_fwhm: 1 px
  noise: true
scan:
  frames: 2
  type: radiograph
  flats: 0
  darks: 0
simulation:
  supersampling: 4
  padding: auto
  tile: auto
  slices: 1
  propagator: fresnel
  time_steps: 1
  spectrum_tolerance: 0.001
  seed: 1
validation:
  sweep:
    retrieval.delta_beta: [700, 1400]
