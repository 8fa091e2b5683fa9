# In-line holography at four distances. Each distance is blind to other frequencies, so together they see them all.
#   phaseline simulate configs/holography.yaml -o holograms
#   phaseline retrieve holograms -o phase.tif
source:
  energy: 17 keV
sample:
  - shape: sphere_pack
    count: 14
    radius: {min: 0.6 um, max: 2 um}
    container: {size: [32 um, 32 um, 4.2 um]}
    material: PMMA
detector:
  distance: [1.5 cm, 1.9 cm, 2.6 cm, 3.7 cm]
  pixel_size: 0.2 um
  width: 256
  height: 256
  photons: 100000
retrieval: {method: ctf, quantity: phase, psf_fwhm: 1 px, ctf_alpha_high: 0.01}
