#include "physics/retrieval/method.hpp"

#include "core/error.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/retrieval/hardening.hpp"

namespace phaseline {

const RetrievalMethod& definition_of(Method method) {
  const RetrievalMethod* definition = methods::find(method);
  if (definition == nullptr) throw InputError("there is no retrieval method ", static_cast<int>(method));
  return *definition;
}

std::vector<Method> all_methods() {
  std::vector<Method> all;
  for (int next = 0; methods::find(Method{next}) != nullptr; ++next) all.push_back(Method{next});
  return all;
}

OpticalConstants contrast_constants(const Retrieval& retrieval) {
  if (retrieval.is_pure_phase()) {
    const double delta = retrieval.pure_phase_delta.value_or(1);
    return {delta, delta * attenuation_per_radian(retrieval) / 2};
  }
  if (definition_of(retrieval.method).takes_host) return excess_over_host(retrieval);
  const double beta = retrieval.beta.value_or(1);
  return {retrieval.delta_beta * beta, beta};
}

std::string names_of(const std::vector<NamedOutput>& outputs) {
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &NamedOutput::name);
  return join(names, ", ");
}

std::vector<double> mean_of_groups(const std::vector<double>& values, int group) {
  std::vector<double> means(values.size() / group);
  for (std::size_t i = 0; i < means.size(); ++i) {
    // From the first, so that equal values keep their last digit.
    const double first = values[i * group];
    means[i] = first;
    for (int k = 1; k < group; ++k) means[i] += (values[i * group + k] - first) / group;
  }
  return means;
}

void require_one_output(const Retrieval& retrieval, std::string_view use) {
  if (!is_differential(retrieval.method)) return require_one_for_one(retrieval, use);
  require(retrieval.quantity != Quantity::all, use, " takes one quantity, and not all");
}

void require_one_for_one(const Retrieval& retrieval, std::string_view use) {
  const RetrievalMethod& method = definition_of(retrieval.method);
  const std::vector<NamedOutput> outputs = method.outputs(retrieval);
  require(method.group(retrieval) <= 1 && outputs.size() <= 1, use,
          " needs one image from each frame, but the method ", method.name, " makes ", names_of(outputs),
          " from ", counted(method.group(retrieval), "frame"));
}

std::vector<NamedOutput> quantity_output(const Retrieval& retrieval) {
  const Quantity quantity = retrieval.output_quantity();
  return {{name_of(quantity), unit_of(quantity)}};
}

double attenuation_per_radian(const Retrieval& retrieval) {
  constexpr double stand_in = 1000;
  return 2 / (retrieval.is_pure_phase() ? stand_in : retrieval.delta_beta);
}

double output_scale(const Retrieval& retrieval) {
  const OpticalConstants constants = contrast_constants(retrieval);
  const Quantity quantity = retrieval.output_quantity();
  if (quantity == Quantity::thickness)
    return 1 / (attenuation_coefficient(constants.beta, retrieval.energy) * units::um);
  return quantity == Quantity::phase ? -constants.delta / constants.beta / 2 : 1;
}

Extent padded_size(const Retrieval& retrieval, Extent frame) {
  if (retrieval.padded_size) return *retrieval.padded_size;
  if (retrieval.padding == Border::periodic) return frame;
  const auto padded = [&](int size, Length pixel) {
    // A kernel a few pixels wide is cut off at Nyquist's frequency, which gives it tails beyond its decay.
    constexpr double shortest = 32;
    // One far wider than the frame sees little but padding: a longer margin would cost and settle nothing.
    const double longest = std::max(2.0 * size, 2048.0);
    const double reach = definition_of(retrieval.method).reach(retrieval, pixel);
    return fast_length(size + 2 * static_cast<int>(std::ceil(std::clamp(reach, shortest, longest))));
  };
  const Lengths pixel = retrieval.sample_pixel_size();
  return {padded(frame.width, pixel.x), padded(frame.height, pixel.y)};
}

FilterSpec padded_grid(const Retrieval& retrieval, Extent frame) {
  const Extent grid = padded_size(retrieval, frame);
  return {.frame = frame,
          .padding = {grid, centred(frame, grid), retrieval.padding, retrieval.padding_value},
          .window = retrieval.region.value_or(Region{{}, frame}),
          .precision = retrieval.precision};
}

}  // namespace phaseline
