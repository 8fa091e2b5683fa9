# A filtered white beam from a bending magnet, seen through a scintillator, an objective and a camera.
# The flux is absolute, so the counts are those to expect in this exposure.
source:
  bending_magnet: {electron_energy: 2.5 GeV, current: 200 mA, field: 1.5 T}
  distance: 30 m
  size: {x: 300 um, y: 60 um}        # FWHM: vertical edges come out softer than horizontal ones
  filters:
    - {material: Be, thickness: 0.5 mm}
    - {material: Al, thickness: 0.7 mm}
    - {material: air, thickness: 1 m}
  drift: {jitter: {y: 20 um}, intensity_jitter: 0.002}
sample:
  - {shape: siemens_star, radius: 170 um, spokes: 18, thickness: 12 um, material: Al}
detector:
  distance: 20 cm
  width: 224
  height: 224
  exposure: 10 ms
  psf_fwhm: 3 um
  scintillator: {material: LuAG, thickness: 50 um, light_yield: 14, refractive_index: 1.84}
  objective: {magnification: 4, numerical_aperture: 0.2, transmission: 0.8}
  camera: {pixel_size: 6.5 um, quantum_efficiency: 0.55, gain: 2, dark_level: 100, read_noise: 2, bits: 16}
  gain_variation: 0.01
scan: {flats: 10, darks: 10}
simulation: {supersampling: 4}
