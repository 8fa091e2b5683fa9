# A time series: drops tumble across the field on a spline, blurred by their motion, past a bead that stays sharp.
source:
  energy: 18 keV
sample:
  - {shape: sphere, radius: 18 um, material: water, position: {x: 55 um, y: 60 um}}
  - shape: group                     # its bodies move as one
    position: {x: -35 um, y: -20 um}
    rotation: {axis: z}
    motion:
      - {time: 0 ms}
      - {time: 10 ms, shift: {x: 30 um, y: -20 um}, turn: 30 deg}
      - {time: 20 ms, shift: {x: 70 um, y: 0 um}, turn: 90 deg}
    bodies:
      - shape: metaballs
        material: water
        balls:
          - {radius: 20 um}
          - {radius: 14 um, position: {x: 38 um, y: 12 um}}
      - {shape: sphere, radius: 8 um, material: water, position: {x: -20 um, y: 45 um}}
detector:
  distance: 8 cm
  pixel_size: 1 um
  width: 192
  height: 192
  exposure: 1 ms
scan: {type: time_series, frames: 5, interval: 4 ms}
simulation: {supersampling: 4}
