#include <set>

#include "apps/commands/filter/filter.hpp"

namespace phaseline::app {

void forget_quantity(io::Description& description) {
  description.quantity = "filtered";
  description.unit.clear();
}

FilterPlan::FilterPlan(const FilterRequest& request, Precision precision) {
  const Path& preview = request.live.preview;
  require(preview.empty() || lowercase(preview.extension().string()) == ".png",
          "--preview: the picture must end in .png");
  const auto place_of = [](const Path& name) {
    return std::filesystem::absolute(name / "").lexically_normal();
  };
  std::set<Path> taken{preview.empty() ? Path() : place_of(preview)};
  const auto add = [&](const Path& output, const Chain& chain, const std::string& recipe) {
    if (output.empty() || !taken.insert(place_of(output)).second)
      throw InputError("each output needs a name of its own, and ", quote(output.string()), " is not");
    chains.push_back(chain);
    outputs.push_back(output);
    recipes.push_back(recipe);
    names.push_back((output / "").parent_path().stem().string());
  };
  for (const FilterRequest::Branch& branch : request.branches) {
    const ChainSettings read = read_chain(branch.steps, request.dtype, precision);
    add(branch.output, read.chain, read.recipe);
    for (const auto& [output, chain] : read.radius_maps)
      add(output, chain, "the radius map of " + read.recipe);
    files.insert(files.end(), read.files.begin(), read.files.end());
  }
}

io::Description FilterPlan::describe(std::size_t branch, const FrameFormat& input,
                                     io::Description description) const {
  const Planes planes = after_chain(chains[branch], {input.extent, input.channels});
  if (auto& pixel = description.acquisition.pixel_size)
    pixel = {pixel->x * planes.pixel_x, pixel->y * planes.pixel_y};
  // Where the axis lies after a step that moves pixels is not followed, and a wrong place is worse than none.
  io::Orientation& orientation = description.acquisition.orientation;
  const auto flips = [](const Step& step) { return std::holds_alternative<steps::Flip>(step); };
  if (planes.extent.width != input.extent.width) orientation.axis_offset_px.reset();
  if (std::ranges::any_of(chains[branch].steps, flips))
    orientation = {.half_acquisition = orientation.half_acquisition};
  description.parameters = {{"steps", recipes[branch]}};
  if (!planes.keeps_quantity || description.quantity.empty()) forget_quantity(description);
  return description;
}

void describe_saturation(Summary& summary, const kernels::Tally& tally, const Job& job) {
  summary["saturated_pixels"] = tally.saturated;
  if (tally.saturated > 0)
    job.warn(concat(tally.saturated), " values lie beyond the output's type and were clipped; ",
             "a last step stretch fits them in");
}

}  // namespace phaseline::app
