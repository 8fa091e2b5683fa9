# Tomography of a triangle mesh, with noise, flats and darks, as one NXtomo file and with voxel slices to compare with.
#   phaseline simulate configs/mesh_tomography.yaml -o scan --format nxtomo --save slices
#   phaseline retrieve scan -o phase.nx --quantity phase
#   phaseline reconstruct scan -o delta.tif --quantity delta
source:
  energy: 20 keV
sample:
  - shape: mesh
    file: frame.obj                  # paths are relative to this file
    unit: um
    rotation: {axis: [0.3, 1, -0.6], angle: 118 deg}
    material: Al
detector:
  distance: 3 cm
  pixel_size: 1.3 um
  width: 128
  height: 128
  photons: 20000
scan: {type: tomography, projections: 180, range: 180 deg, flats: 20, darks: 20}
