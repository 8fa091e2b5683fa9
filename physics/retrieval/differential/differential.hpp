// What the differential methods share. Each measures how the sample dims, moves and washes out a pattern; the
// rest is common: levelling, unwrapping, refraction and integration. docs/differential.md gives the formulas.
#pragma once

#include "physics/retrieval/differential/signals.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {

/// A method's scratch memory, on one queue.
class PatternMeter {
 public:
  virtual ~PatternMeter() = default;
  /// From a frame for each step to the frames of kernels::Signal, against that one of the references.
  virtual void measure(const Image& frames, int reference, const Image& signals, PatternReport& report) = 0;
};

/// From the two displacements that a method measures to refraction.
struct PatternResponse {
  /// [x or y][first or second], in µrad.
  std::array<std::array<double, 2>, 2> to_refraction{};
  /// True if they are phases.
  bool wraps = false;

  [[nodiscard]] bool senses(int axis) const { return to_refraction[axis] != std::array<double, 2>{}; }
};

struct DifferentialMethod {
  using MeterMaker = std::function<std::unique_ptr<PatternMeter>(Backend& queue)>;

  /// It analyses the pattern's references.
  MeterMaker (&prepare)(Backend&, const Retrieval&);
  PatternResponse (&response)(const Retrieval&);
  int least_steps = 1;
  /// The frames of scratch memory that it needs besides two stacks.
  int scratch_frames = 8;
  bool gives_intensity = false;
  /// True if the detector sees the pattern itself, which it then blurs together with the sample.
  bool resolves_pattern = false;
};

/// In radians. Bars that are turned by less count as lying along an axis.
constexpr double most_slant = 0.1;

/// `method` must outlive the result.
RetrievalMethod differential_method(std::string name, const DifferentialMethod& method);

/// The µrad of refraction that move the pattern by one pixel, along x and y.
std::array<double, 2> refraction_per_pixel(const Retrieval& retrieval);
/// Of a curve with that period at the detector, whose phase has that sign for a shift towards +x or +y.
PatternResponse response_of_curve(const Retrieval& retrieval, std::optional<Length> period, double sign);
/// What Quantity::all stands for.
std::vector<Quantity> quantities_of(const Retrieval& retrieval);
/// Whether the phase or the thickness is among them.
bool integrates(const Retrieval& retrieval);

}  // namespace phaseline
