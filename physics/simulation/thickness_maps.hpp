// The thickness of every layer on the grid of one tile, projected only when what it shows has changed.
#pragma once

#include "core/runtime/workers.hpp"
#include "physics/simulation/plan.hpp"
#include "physics/simulation/planes.hpp"

namespace phaseline {

struct Moment {
  Offset tile;
  /// A flat has the time of a projection too, for the optics that move.
  int projection = 0;
  bool has_sample = true;
  /// How far through the exposure.
  double share = 0.5;
  /// Of the beam's centre.
  Length beam_height = {};
  /// Where the stepped optic is.
  Lengths step = {};
};

class ThicknessMaps {
 public:
  /// The plan must outlive it.
  ThicknessMaps(Backend& queue, const SimulationPlan& plan, Timings* timings);

  /// A frame for each layer.
  [[nodiscard]] const Image& image() const { return thickness_; }
  /// These fill their own frames, moved across the beam by `shift`.
  void show_sample(const Moment& moment, Lengths shift = {}, std::optional<DepthRange> slab = {});
  void clear_sample();
  void show_optics(int plane, const Moment& moment, Lengths shift = {});
  /// The time that those have taken so far, if there are timings.
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  /// All that a projection depends on.
  struct Look {
    Offset tile;
    std::array<Length, 2> shift;
    int projection;
    double share;
    std::array<Length, 2> slab;
    std::array<Length, 2> step = {};

    friend bool operator==(const Look&, const Look&) = default;
  };

  struct Group {
    std::unique_ptr<Projector> projector;
    Image frames;
    std::optional<Look> shown = {};
  };

  [[nodiscard]] View view_of(const Moment& moment, Lengths shift) const;
  void project(Group& group, const View& view);

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  Image thickness_;
  Group sample_;
  std::vector<Group> optics_;
  double seconds_ = 0;
};

}  // namespace phaseline
