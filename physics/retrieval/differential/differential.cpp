#include "physics/retrieval/differential/differential.hpp"

#include <numeric>

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "physics/retrieval/differential/integration.hpp"
#include "physics/retrieval/differential/signal_kernels.hpp"

namespace phaseline {
namespace {

using kernels::Signal;

const DifferentialMethod& own_part(const Retrieval& retrieval) {
  return *definition_of(retrieval.method).differential;
}

bool is_integral(Quantity quantity) { return quantity == Quantity::phase || quantity == Quantity::thickness; }
bool needs_refraction(Quantity quantity) {
  return is_integral(quantity) || quantity == Quantity::refraction_x || quantity == Quantity::refraction_y;
}

/// Why it cannot be had; empty if it can.
std::string objection_to(Quantity quantity, const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  const PatternResponse response = own_part(retrieval).response(retrieval);
  if (quantity == Quantity::intensity && !own_part(retrieval).gives_intensity)
    return "only speckle has it; ask for transmission";
  if (quantity == Quantity::differential_phase && !response.wraps)
    return "it measures shifts; ask for refraction-x";
  if (!needs_refraction(quantity)) return "";
  if (!pattern.objection.empty()) return pattern.objection;
  if (!pattern.knows_refraction) return "the geometry is not known";
  if (!response.senses(0) && !response.senses(1))
    return "the bars are over 6 deg from both x and y, or their period is not known";
  if (quantity == Quantity::refraction_x && !response.senses(0)) return "the pattern senses along y only";
  if (quantity == Quantity::refraction_y && !response.senses(1)) return "the pattern senses along x only";
  if (is_integral(quantity) && !pattern.knows_integral) return "the pixel size is not known";
  if (quantity == Quantity::phase && !pattern.knows_energy) return "the energy is not known";
  return quantity == Quantity::thickness && !retrieval.knows_thickness()
             ? "the material, or its delta, is not known"
             : "";
}

/// A blur of variance σ² takes more of the pattern from the brighter side, which shows it σ²∇ln(intensity)
/// nearer to the darker. This is the refraction that makes up for that.
std::array<double, 2> pull_of_blur(const Retrieval& retrieval, const PatternResponse& response) {
  if (!own_part(retrieval).resolves_pattern || retrieval.pattern.sensitivity || retrieval.pattern.period)
    return {};
  const auto along = [&](int axis, Length Lengths::*side) {
    const double sigma_px = in(retrieval.blur(0).*side, retrieval.sample_pixel_size().*side) / fwhm_per_sigma;
    return response.senses(axis) ? (sigma_px * sigma_px + 1.0 / 12) * refraction_per_pixel(retrieval)[axis]
                                 : 0;
  };
  return {along(0, &Lengths::x), along(1, &Lengths::y)};
}

class DifferentialSolver final : public Solver {
 public:
  DifferentialSolver(Backend& queue, const Retrieval& retrieval, const FilterSpec& grid,
                     std::unique_ptr<PatternMeter> meter)
      : queue_(&queue),
        retrieval_(retrieval),
        quantities_(quantities_of(retrieval)),
        response_(own_part(retrieval).response(retrieval)),
        origin_(grid.window.origin),
        meter_(std::move(meter)),
        tally_(queue),
        signals_(queue.allocate(grid.frame, real_type(grid.precision), Signal::count)) {
    if (std::ranges::none_of(quantities_, needs_refraction)) return;
    refraction_ = queue.allocate(grid.frame, signals_.type(), 2);
    counts_ = queue.allocate({std::max(grid.frame.width, grid.frame.height), 1}, signals_.type(), 2);
    if (integrates(retrieval)) integrator_.emplace(queue, retrieval, response_, grid.frame);
  }

  void run(const Corrected& in, const Image& out) override {
    const auto distance = [&](const Reference& reference) { return std::abs(reference.position - in.first); };
    const std::vector<Reference>& references = retrieval_.pattern.references;
    PatternReport found;
    meter_->measure(in.frames,
                    static_cast<int>(std::ranges::min_element(references, {}, distance) - references.begin()),
                    signals_, found);
    const Backend::QueuedSum survey = queue_->queue_sum<kernels::SurveySignals>(
        signals_.extent(), signals_, retrieval_.pattern.hardened_below);
    if (const auto region = retrieval_.corrections.empty_beam) level(*region);
    // The differential phase is given as it was measured, and so before it is unwrapped.
    write(out, false);
    if (!refraction_.empty()) {
      if (response_.wraps) unwrap(found);
      queue_->launch<kernels::ToRefraction>(refraction_, signals_, response_.to_refraction,
                                            pull_of_blur(retrieval_, response_));
      if (integrator_) integral_ = integrator_->run(refraction_, signals_, found);
      write(out, true);
    }
    judge(survey(), found);
    report({.frame = in.first / retrieval_.pattern.steps, .pattern = std::move(found)});
  }

  [[nodiscard]] kernels::Tally tally() const override { return tally_.read(); }

 private:
  void judge(const kernels::Sums& sums, PatternReport& found) const {
    using kernels::Survey;
    const double pixels = sums[Survey::pixels];
    found.is_lost = !(sums[Survey::visibility] > 0.3 * pixels);
    found.is_stronger = sums[Survey::stronger] > 0.75 * pixels && !retrieval_.corrections.empty_beam;
    if (refraction_.empty()) return;
    found.is_hardened = sums[Survey::hardened] > 0.1 * pixels;
    // A rim's few pixels matter only to what is integrated across them.
    if (!response_.wraps && (integrator_ || sums[Survey::torn] > 0.05 * pixels))
      found.ambiguous = std::lround(sums[Survey::torn]);
  }

  /// Zero unless most pixels are near it.
  [[nodiscard]] double usual_phase(int frame) const {
    const kernels::Sums sums = queue_->sum<kernels::SumPhase>(signals_.extent(), signals_, frame);
    return std::hypot(sums[0], sums[1]) > 0.5 * sums[2] ? std::atan2(sums[1], sums[0]) : 0;
  }

  void level(Region region) {
    const kernels::Sums sums =
        queue_->sum<kernels::SumSignals>(region.extent, signals_, region.origin, response_.wraps);
    std::array<double, Signal::count> empty{};
    for (int frame = 0; frame < Signal::count; ++frame)
      empty[frame] = sums[frame] / static_cast<double>(region.extent.area());
    for (int i = 0; i < 2 && response_.wraps; ++i)
      empty[Signal::first + i] = std::atan2(sums[Signal::count + i], sums[Signal::first + i]);
    queue_->launch<kernels::LevelSignals>(signals_, empty, response_.wraps);
  }

  void unwrap(PatternReport& found) {
    for (const int which : {0, 1}) {
      const double along_x = std::abs(response_.to_refraction[0][which]);
      const double along_y = std::abs(response_.to_refraction[1][which]);
      if (along_x + along_y == 0) continue;
      const int lines = along_y > along_x ? signals_.width() : signals_.height();
      with_real(retrieval_.precision, [&]<class Real>(Real) {
        queue_->launch(kernels::UnwrapLines<Real>{counts_, signals_, Signal::first + which, along_y > along_x,
                                                  static_cast<Real>(usual_phase(Signal::first + which))},
                       {lines, 1});
      });
      const std::vector<double> counts = to_doubles(download(*queue_, counts_));
      const auto total = [&](int first) {
        return std::lround(std::accumulate(&counts[first], &counts[first] + lines, 0.0));
      };
      found.unwrapped += total(0);
      found.ambiguous += total(counts_.width());
    }
  }

  /// The frame that a quantity is taken from, and its factor.
  [[nodiscard]] std::pair<Image, double> source_of(Quantity quantity) const {
    constexpr double per_urad = 1e-6;
    switch (quantity) {
      case Quantity::thickness: return {integral_, -per_urad / contrast_constants(retrieval_).delta};
      case Quantity::phase:
        return {integral_, per_urad * 2 * kernels::pi * in(units::um, wavelength_of(retrieval_.energy))};
      case Quantity::differential_phase: return {signals_.frame(Signal::first), 1};
      case Quantity::refraction_x: return {refraction_.frame(0), 1};
      case Quantity::refraction_y: return {refraction_.frame(1), 1};
      case Quantity::visibility:
      case Quantity::dark_field: return {signals_.frame(Signal::visibility), 1};
      case Quantity::intensity: return {signals_.frame(Signal::intensity), 1};
      case Quantity::transmission:
      case Quantity::attenuation:
      case Quantity::all: break;
    }
    return {signals_.frame(Signal::transmission), 1};
  }

  void write(const Image& out, bool from_refraction) {
    for (int i = 0; i < std::ssize(quantities_); ++i) {
      const Quantity quantity = quantities_[i];
      if (needs_refraction(quantity) != from_refraction) continue;
      const auto [frame, scale] = source_of(quantity);
      queue_->launch<kernels::TakeSignal>(
          out.frame(i), frame, origin_, scale,
          quantity == Quantity::attenuation || quantity == Quantity::dark_field, tally_.get());
    }
  }

  Backend* queue_;
  Retrieval retrieval_;
  std::vector<Quantity> quantities_;
  PatternResponse response_;
  Offset origin_;
  std::unique_ptr<PatternMeter> meter_;
  std::optional<Integrator> integrator_;
  DeviceTally tally_;
  Image signals_;
  Image refraction_;
  Image counts_;
  Image integral_;
};

PreparedMethod prepare_differential(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  const DifferentialMethod::MeterMaker make_meter = own_part(retrieval).prepare(backend, retrieval);
  backend.wait();
  Retrieval light = retrieval;
  for (Reference& reference : light.pattern.references) reference.frames = {};
  const auto make_solver = [light, grid, make_meter](Backend& queue, int /*batch*/) {
    return std::make_unique<DifferentialSolver>(queue, light, grid, make_meter(queue));
  };
  return {.make_solver = make_solver,
          .needs = {.whole_frames = true, .levels_itself = true},
          .models_spectrum = true};
}

void check_differential(const Retrieval& retrieval, Extent frame) {
  const Pattern& pattern = retrieval.pattern;
  const std::string& name = name_of(retrieval.method);
  const int least = own_part(retrieval).least_steps;
  require(pattern.steps == 0 || pattern.steps >= least, "the method ", name, " needs at least ", least,
          " steps, and there ", pattern.steps == 1 ? "is " : "are ", pattern.steps);
  require(retrieval.method != Method::single_grid || pattern.steps <= 1,
          "the method single-grid takes one frame at a time");
  require(pattern.positions.empty() || pattern.steps == 0 || std::ssize(pattern.positions) == pattern.steps,
          "there are ", counted(std::ssize(pattern.positions), "position"), " for ",
          counted(pattern.steps, "step"));
  require(pattern.open_beam.empty() || pattern.open_beam.extent() == frame, "the open beam is ",
          pattern.open_beam.extent(), ", but the frames are ", frame);
  require(retrieval.corrections.flat_components == 0, "the flats of the method ", name,
          " are its reference, and have no components to fit");
  require(pattern.sensitivity != 0 || !pattern.objection.empty(), "the sensitivity must not be zero");
  require(!pattern.knows_refraction || pattern.sensitivity ||
              pattern.mask_distance < retrieval.geometries[0].distance,
          "the pattern shows no refraction unless the detector lies behind the sample and the mask");
  for (const Quantity quantity : quantities_of(retrieval)) {
    const std::string objection = objection_to(quantity, retrieval);
    require(objection.empty(), "the method ", name, " cannot give ", name_of(quantity), " here: ", objection);
  }
}

RetrievalMethod::Advice advise_differential(const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  RetrievalMethod::Advice advice;
  const std::string objection = objection_to(Quantity::refraction_x, retrieval);
  if (retrieval.quantity == Quantity::all && pattern.knows_refraction && !objection.empty() &&
      !objection_to(Quantity::refraction_y, retrieval).empty())
    advice.push_back("there is no refraction among the results: " + objection);
  if (retrieval.method != Method::edge_illumination) return advice;
  if (pattern.positions.empty() && !pattern.periods) {
    advice.emplace_back(
        "the steps are taken to be even over one period of the mask, and the refraction is wrong if they are "
        "not; give their positions, or the periods that they span");
  } else if (!pattern.positions.empty()) {
    const auto [least, greatest] = std::ranges::minmax(pattern.positions);
    if (greatest - least > 2.01) {
      advice.push_back(concat("the positions span ", format_number(greatest - least, 3),
                              " periods of the mask; if they are lengths, divide them by its period"));
    }
  }
  return advice;
}

double no_margin(const Retrieval& /*retrieval*/, Length /*pixel*/) { return 0; }

}  // namespace

std::vector<Quantity> quantities_of(const Retrieval& retrieval) {
  if (retrieval.quantity != Quantity::all) return {retrieval.output_quantity()};
  std::vector<Quantity> all{Quantity::transmission, Quantity::intensity,    Quantity::differential_phase,
                            Quantity::refraction_x, Quantity::refraction_y, Quantity::visibility,
                            Quantity::phase,        Quantity::thickness};
  std::erase_if(all, [&](Quantity quantity) { return !objection_to(quantity, retrieval).empty(); });
  return all;
}

std::array<double, 2> refraction_per_pixel(const Retrieval& retrieval) {
  const Geometry& geometry = retrieval.geometries[0];
  const Length lever =
      geometry.effective_distance() -
      Geometry{retrieval.pattern.mask_distance, geometry.source_distance}.effective_distance();
  const Lengths pixel = retrieval.sample_pixel_size();
  return {1e6 * in(pixel.x, lever), 1e6 * in(pixel.y, lever)};
}

PatternResponse response_of_curve(const Retrieval& retrieval, std::optional<Length> period, double sign) {
  const Pattern& pattern = retrieval.pattern;
  const int axis = pattern.senses_y ? 1 : 0;
  double urad = 0;
  if (pattern.sensitivity) {
    urad = 1 / *pattern.sensitivity;
  } else if (period) {
    const double period_px = in(*period, axis == 0 ? retrieval.pixel_size.x : retrieval.pixel_size.y);
    urad = sign * period_px / (2 * kernels::pi) * refraction_per_pixel(retrieval)[axis];
  }
  if (pattern.is_reversed) urad *= -1;
  PatternResponse response{.wraps = true};
  if (pattern.cross_positions.empty()) {
    if (std::abs(pattern.slant.value()) < most_slant) response.to_refraction[axis][0] = urad;
    return response;
  }
  const double along = urad * std::cos(pattern.slant.value());
  const double across = urad * std::sin(pattern.slant.value());
  response.to_refraction[0][axis] = response.to_refraction[1][1 - axis] = along;
  response.to_refraction[1][axis] = across;
  response.to_refraction[0][1 - axis] = -across;
  return response;
}

bool integrates(const Retrieval& retrieval) {
  return std::ranges::any_of(quantities_of(retrieval), is_integral);
}

RetrievalMethod differential_method(std::string name, const DifferentialMethod& method) {
  const auto bytes = [](const Retrieval& retrieval, Extent frame) {
    constexpr int to_integrate = 24;
    return Image::bytes_for(
        frame, real_type(retrieval.precision),
        2 * retrieval.pattern.steps + own_part(retrieval).scratch_frames + Signal::count + to_integrate);
  };
  const auto outputs = [](const Retrieval& retrieval) {
    std::vector<NamedOutput> named;
    for (const Quantity quantity : quantities_of(retrieval))
      named.push_back({name_of(quantity), unit_of(quantity)});
    return named;
  };
  return {.name = std::move(name),
          .reach = no_margin,
          .prepare = prepare_differential,
          .advice = advise_differential,
          .check = check_differential,
          .bytes = bytes,
          .group = [](const Retrieval& retrieval) { return std::max(retrieval.pattern.steps, 1); },
          .outputs = outputs,
          .models_blur = method.resolves_pattern,
          .expects_blur = method.resolves_pattern,
          .retrieves_phase = false,
          .differential = &method};
}

}  // namespace phaseline
