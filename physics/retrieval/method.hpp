// What a retrieval method is. A retrieval corrects its frames, runs the method, and converts the result.
#pragma once

#include "core/parameter.hpp"
#include "core/runtime/progress.hpp"
#include "physics/correction/corrector.hpp"
#include "physics/retrieval/frame_report.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// A method's scratch memory and transforms, on one queue.
class Solver {
 public:
  virtual ~Solver() = default;

  /// For each group of the frames, writes the window of each output to `out`.
  virtual void run(const Corrected& in, const Image& out) = 0;
  /// The same for groups that are corrected one by one, each into the memory of the one before.
  using GroupSource = std::function<Corrected(int index)>;
  virtual void run_in_turn(const GroupSource& corrected, int groups, const Image& out) {
    const int images = out.frames() / groups;
    for (int index = 0; index < groups; ++index) run(corrected(index), out.slice(index * images, images));
  }
  /// Of everything run so far, with the range of what it wrote. Waits for the queue.
  [[nodiscard]] virtual kernels::Tally tally() const = 0;
  [[nodiscard]] virtual bool is_fused() const { return false; }

  /// A long frame asks it whether to stop.
  void heed(Observer* observer) { stop_ = PartOfProgress(observer); }
  /// Those since the last call.
  std::vector<FrameReport> take_reports() { return std::exchange(reports_, {}); }

 protected:
  [[nodiscard]] const Observer& observer() const { return stop_; }
  void report(FrameReport found) { reports_.push_back(std::move(found)); }

 private:
  PartOfProgress stop_{nullptr};
  std::vector<FrameReport> reports_;
};

/// A method with its tables, which the solvers on all queues of a back end share.
struct PreparedMethod {
  /// `batch` is the most groups that one call will bring.
  std::function<std::unique_ptr<Solver>(Backend& queue, int batch)> make_solver;
  CorrectionNeeds needs = {};
  /// True if its solvers give -ln of the transmission, and leave the conversion to the caller.
  bool gives_attenuation = false;
  /// True if that is free of beam hardening already.
  bool models_spectrum = false;
};

/// One of the images that a method makes of each group of frames.
struct NamedOutput {
  std::string name;
  std::string unit;
};

/// The one output of most methods.
std::vector<NamedOutput> quantity_output(const Retrieval& retrieval);

/// Their names, as in "phase, residual".
std::string names_of(const std::vector<NamedOutput>& outputs);
/// Of each `group` values in a row.
std::vector<double> mean_of_groups(const std::vector<double>& values, int group);
/// For a `use` that needs one image from each group. Throws InputError if the method gives several.
void require_one_output(const Retrieval& retrieval, std::string_view use);
/// For a `use` that needs one image from each frame. Throws InputError if the method works otherwise.
void require_one_for_one(const Retrieval& retrieval, std::string_view use);

struct DifferentialMethod;

struct RetrievalMethod {
  using Advice = std::vector<std::string>;

  std::string name;
  /// How many pixels to each side of a pixel bear on it; the frames are padded by that.
  double (&reach)(const Retrieval&, Length pixel);
  /// `grid` has the frame, its padding, the window and the precision.
  PreparedMethod (&prepare)(Backend&, const Retrieval&, const FilterSpec& grid);
  /// What to tell the user if it does not suit the geometry.
  Advice (&advice)(const Retrieval&);

  std::vector<Parameter> (*parameters)(Retrieval&) = [](Retrieval&) { return std::vector<Parameter>{}; };
  /// Throws InputError for what it cannot do. The bounds of its parameters are checked already.
  void (*check)(const Retrieval&, Extent frame) = [](const Retrieval&, Extent) {};
  /// What a solver needs beyond a few padded frames.
  std::size_t (*bytes)(const Retrieval&, Extent frame) = [](const Retrieval&, Extent) {
    return std::size_t{0};
  };
  /// How many frames in a row of each input make one result.
  int (*group)(const Retrieval&) = [](const Retrieval&) { return 1; };
  /// Only the first is converted to the quantity asked for.
  std::vector<NamedOutput> (*outputs)(const Retrieval&) = quantity_output;

  /// It takes several distances, a support and a pure phase object, and levels the background.
  bool is_holographic = false;
  bool takes_unsharp_mask = false;
  /// It works with the excess of the material over Retrieval::host.
  bool takes_host = false;
  bool models_blur = false;
  /// Told of no blur, it takes the experiment's, or else one pixel in the near field.
  bool expects_blur = false;
  /// A frame takes long, and waits for the queue on the way.
  bool is_iterative = false;
  /// False if it needs no beam, geometry or material but to convert its result.
  bool retrieves_phase = true;
  /// A pixel of its result owes nothing to rows beyond its reach, so a region needs only those.
  bool is_local = false;
  /// Set if it compares a pattern with that of the flats.
  const DifferentialMethod* differential = nullptr;
};

const RetrievalMethod& definition_of(Method method);
std::vector<Method> all_methods();
inline bool is_differential(Method method) { return definition_of(method).differential != nullptr; }

/// The material's own constants, or their excess over the host's. With no β, that is 1.
OpticalConstants contrast_constants(const Retrieval& retrieval);
inline RetrievalMethod::Advice no_advice(const Retrieval& /*retrieval*/) { return {}; }

/// 2β/δ. Solvers work in attenuation, so a pure phase object takes a stand-in, which the output divides out.
double attenuation_per_radian(const Retrieval& retrieval);
/// The output quantity for each unit of attenuation; for a transmission, 1.
double output_scale(const Retrieval& retrieval);
/// The grid that frames are padded to.
Extent padded_size(const Retrieval& retrieval, Extent frame);
/// The frame, its padding, the window and the precision, with no response.
FilterSpec padded_grid(const Retrieval& retrieval, Extent frame);

}  // namespace phaseline
