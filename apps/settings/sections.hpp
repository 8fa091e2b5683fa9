// The readers of an experiment file's larger sections. Each adds the files that it opens to `files`.
#pragma once

#include "apps/settings/experiment_file.hpp"

namespace phaseline::app {

Source read_source(const Field& section, const Field& materials, std::vector<Path>& files);

/// {material: Al, thickness: 1 mm}; `more_keys` are left to the caller.
Absorber read_absorber(const Field& field, const Field& materials, Words more_keys = {});

/// Fails on an unknown key, and reads the sensor alone.
void read_sensor(const Field& section, const Field& materials, Detector& detector, std::vector<Path>& files);
std::optional<Lengths> read_pixel_size(const Field& section);
std::vector<Length> read_distances(const Field& section);
/// All but its distance.
Detector read_detector(const Field& section, const Field& materials, std::vector<Path>& files);

/// Reads `sample` and `optics`, with the materials that they use.
void read_bodies(const Field& root, ExperimentFile& file);
/// The names of the materials in a list of bodies, without loading anything.
Words material_names(const Field& bodies);

/// {x: 1 um, z: 2 um} or [1 um, 0 um, 2 um]; what is left out is zero.
Point read_point(const Field& field);
/// One positive length for all three axes, or one for each.
Point read_size(const Field& field);

/// The keys that a kind of shape takes, and its reader.
struct ShapeReader {
  std::string name;
  Words keys;
  Shape (*read)(const Field& body, ExperimentFile& file);
};

const std::vector<ShapeReader>& shape_readers();

}  // namespace phaseline::app
