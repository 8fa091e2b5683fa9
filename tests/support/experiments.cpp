#include "tests/support/experiments.hpp"

#include "apps/settings/experiment_file.hpp"

namespace phaseline::test {

Experiment experiment_from(const std::string& yaml, const Path& folder) {
  app::Node document = app::parse_yaml(yaml, {.name = "test.yaml", .folder = folder});
  return app::read_experiment(app::Field(document)).experiment;
}

Experiment basic_experiment(std::vector<Body> sample, Length distance, Extent extent) {
  return {.source = {{{15.0 * keV}}},
          .materials = {{"PMMA", Material::named("PMMA")}},
          .sample = std::move(sample),
          .detector = {distance, {um, um}, extent}};
}

Body body_at(Shape shape, Point position, Rotation rotation) {
  return {std::move(shape), 0, {{{position, rotation}}}};
}

Values image_of(const Experiment& experiment) {
  return values_of(simulate(backend(), experiment).projections.frame(0));
}

}  // namespace phaseline::test
