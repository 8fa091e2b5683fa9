# Between them these use every key. The sections of each replace those of "plain".
# The client expands each `<<`.
plain:
  format_version: 1
  source: {energy: 15 keV}
  sample: [{shape: sphere, radius: 5.2 um, material: Al, position: {x: 2.3 um, y: -0.4 um}}]
  detector: &detector {distance: 1 cm, pixel_size: 1 um, width: 24, height: 16}
  simulation: {supersampling: 2, padding: 16 px, tile: 64, time_steps: 1, spectrum_tolerance: 0}

solids:
  sample:
    - {shape: ellipsoid, name: host, radii: [7.1 um, 5.2 um, 3 um], material: water}
    - {shape: sphere, radius: 2.1 um, material: Al, inside: host}
    - {shape: cylinder, radius: 1.6 um, material: Ti, position: [-9.1 um, 0, 0]}
    - shape: group
      rotation: {axis: [0.3, 1, -0.6], angle: 25 deg}
      position: {x: 6.1 um, z: 1 um}
      bodies:
        - {shape: box, size: {x: 4.1 um, y: 6.2 um, z: 3 um}, material: PMMA}
        - {shape: cylinder, radius: 1.3 um, length: 7.2 um, material: Si, rotation: {axis: z, angle: 1 rad}}
many:
  sample:
    - {shape: metaballs, material: Al, balls: [{radius: 3.1 um}, {radius: 2.2 um, position: {x: 5 um}}]}
    - {shape: sphere_pack, material: Si, count: 4, radius: {min: 1 um, max: 2 um}, container: {size: 14 um}, seed: 7}
    - {shape: sphere_pack, material: Ti, count: 3, radius: 1.2 um, container: {radius: 7 um, length: 9 um}}
    - {shape: sphere_pack, material: PET, count: 2, radius: 1.7 um, container: {radius: 6 um}}
files:
  sample:
    - {shape: mesh, file: corner.obj, unit: mm, scale: 0.0011, material: Al, position: {x: -7.1 um, y: 0.1 um}}
    - {shape: mesh, file: corner.stl, unit: um, material: PET, position: {x: 0.2 um, y: -5.1 um}}
    - {shape: voxels, file: labels.tif, voxel_size: 2.1 um, labels: {1: water, 2: bone, 3: none}}
    - {shape: voxels, file: labels.tif, voxel_size: [1.1 um, 2.1 um, 3 um], material: Ti, position: {x: 7 um}}
    - {shape: thickness_map, file: image.tif, unit: um, pixel_size: [0.7 um, 0.6 um], material: Si}
thin:
  sample:
    - {shape: grating, period: 8.2 um, thickness: 2 um, duty_cycle: 0.4, size: [15.1 um, 9.1 um], material: Al}
    - {shape: siemens_star, radius: 7.1 um, thickness: 2 um, spokes: 3, material: Si, position: {x: 0.1 um}}
    - {shape: lens, radius: 20 um, aperture: 12 um, count: 2, web: 1 um, material: Be}
    - {shape: aperture, size: [20.2 um, 12.2 um], thickness: 1 um, material: Ti}
optics:
  optics: [{shape: aperture, radius: 9.1 um, thickness: 0.2 um, position: {z: 2 mm}}]
materials:
  materials:
    plastic: {formula: C5H8O2, density: 1.19 g/cm3}
    foam: {name: PMMA, density: 0.1 g/cm3}
    resin: {delta: 1.2e-6, beta: 8.0e-10}
    glass: {table: constants.txt, energy_unit: eV}
    metal: Al
  sample:
    - {shape: sphere, radius: 3.1 um, material: plastic, position: {x: -8 um}}
    - {shape: sphere, radius: 4.1 um, material: foam, position: {x: -4 um}}
    - {shape: sphere, radius: 3.2 um, material: resin}
    - {shape: sphere, radius: 2.6 um, material: glass, position: {x: 4 um}}
    - {shape: sphere, radius: 2.1 um, material: metal, position: {x: 8 um}}

band:
  source: {wavelength: 0.8 angstrom, bandwidth: 2 %, distance: 5 cm, geometry: cone, size: [8 um, 4 um]}
lines:
  source:
    spectrum: [{energy: 12 keV}, {energy: 20 keV, photons: 3}]
    flux: 1e12 photons/s/mm2
    filters: [{material: Al, thickness: 0.1 mm}]
    profile: [60 um, 0 um]
    drift: {per_frame: {x: 2 um, y: 1 um}, jitter: {x: 1 um, y: 1 um}, intensity_jitter: 0.01}
  detector: {<<: *detector, exposure: 2 ms, noise: false}
  scan: {type: radiograph, frames: 2, flats: 2, darks: 1}
table:
  source: {spectrum: {file: lines.txt, energy_unit: keV, weights: per_0.1%bw}}
  detector: {<<: *detector, psf_fwhm: 1.5 px, type: ideal}
bending magnet:
  source:
    bending_magnet: {electron_energy: 2.5 GeV, current: 200 mA, field: 1.5 T, energies: {from: 10 keV, to: 20 keV, step: 5 keV}}
    distance: 30 m
    geometry: parallel
  detector: {<<: *detector, exposure: 1 s, noise: false}
wiggler:
  source:
    wiggler: {electron_energy: 2.5 GeV, current: 0.2 A, field: 2 T, poles: 8, energies: {from: 10 keV, to: 20 keV, step: 5 keV}}
    distance: 30 m
  detector: {<<: *detector, exposure: 0.1 s, noise: false}

noise:
  detector: {<<: *detector, photons: 1000, gain_variation: 0.05, dead_pixels: 0.02, pattern_seed: 3}
  scan: {flats: 2}
  simulation: {supersampling: 2, padding: 16 px, tile: 64, time_steps: 1, seed: 5}
counting:
  source: {spectrum: lines.txt}
  detector: {<<: *detector, type: counting, sensor: {material: Si, thickness: 0.3 mm}, threshold: 13 keV, bits: 12, photons: 5000, noise: false}
scintillator:
  detector:
    {distance: 1 cm, width: 24, height: 16, type: scintillator, photons: 1000, exposure: 2 s, noise: false, psf_fwhm: 2 um,
     scintillator: {material: LuAG, thickness: 20 um, light_yield: 20, refractive_index: 1.8, emission: emission.txt},
     objective: {numerical_aperture: 0.3, transmission: 0.9, magnification: 10},
     camera: {pixel_size: 11 um, quantum_efficiency: efficiency.txt, gain: 2, dark_level: 100, dark_current: 5,
              read_noise: 3, full_well: 30000, bits: 14}}
scintillator defaults:
  detector: {<<: *detector, scintillator: {material: YAG, thickness: 50 um}, photons: 1000, noise: false}
distances:
  detector: {distance: [1 cm, 2 cm], pixel_size: [1 um, 1.5 um], width: 24, height: 16}

motion:
  sample:
    - shape: box
      size: 5.1 um
      material: Al
      rotation: {axis: z, angle: 10 deg}
      motion: [{time: 0 s}, {time: 1 s, shift: {x: 3 um}, turn: 20 deg}, {time: 3 s, shift: [4 um, 2 um, 0]}]
  detector: {<<: *detector, exposure: 0.5 s}
  scan: {type: time_series, frames: 3, interval: 1 s}
  simulation: {supersampling: 2, padding: 16 px, tile: 64, time_steps: 2}
tomography:
  detector: {<<: *detector, exposure: 0.5 s}
  scan: {type: tomography, projections: 3, range: 120 deg, start: 10 deg, axis_offset: 1 um, interval: 1 s, continuous: true}
laminography:
  scan: {type: laminography, projections: 3, tilt: 30 deg}
multislice:
  simulation: {supersampling: 3, padding: none, time_steps: 1, slices: 3, propagator: angular_spectrum}
tiles:
  simulation: {supersampling: 2, padding: 16 px, tile: 12, time_steps: 1}
