# A grating interferometer. At the first fractional Talbot distance, period^2/(2 * wavelength), a grating that shifts
# the phase by pi/2 shows as stripes of intensity, which the sphere in front of it bends.
source:
  energy: 20 keV
sample:
  - {shape: sphere, radius: 45 um, material: PMMA}
optics:                              # each in the plane of its own z; they stay in the beam for the flats
  - {shape: grating, period: 4 um, thickness: 12.8 um, material: Si, position: {z: 1 cm}}
detector:
  distance: 13.905 cm                # from the sample: 1 cm + 12.905 cm
  pixel_size: 0.5 um
  width: 256
  height: 256
simulation: {supersampling: 4}
