source: {energy: 15 keV}
sample: [{shape: sphere, radius: 6 um, material: PMMA}]
detector: {distance: 2 cm, pixel_size: 1 um, width: 32, height: 28}
scan: {frames: 2}
simulation: {supersampling: 4}
validation: {sweep: {retrieval.delta_beta: [700, 1400]}}
