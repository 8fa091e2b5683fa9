// A retrieval, prepared for frames of one size.
#pragma once

#include "physics/retrieval/hardening.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {

/// The tables of a retrieval. They are made once, and shared by the Retrievers on all queues of a back end.
struct RetrievalPlan {
  /// One scan for each geometry. Reads their flats and darks.
  RetrievalPlan(Backend& backend, const Retrieval& description, const std::vector<Scan>& scans);
  /// The same with a method of the caller's own, in place of the one that the description names.
  RetrievalPlan(Backend& backend, Retrieval description, const std::vector<Scan>& scans,
                const RetrievalMethod& own);
  /// For frames that are corrected already.
  RetrievalPlan(Backend& backend, const Retrieval& description, Extent frame);

  [[nodiscard]] int inputs() const { return static_cast<int>(flat_fields.size()); }
  /// How many images the method makes of that many frames. Throws InputError unless they fill its groups.
  [[nodiscard]] int images_from(int frames) const;

  Retrieval retrieval;
  const RetrievalMethod* method;
  /// Each `group` frames in a row give one image of each output, in this order.
  int group = 1;
  std::vector<NamedOutput> outputs;
  /// The part of each frame that is returned.
  Region window;
  std::vector<FlatField> flat_fields;
  /// The frame and its padding, with no response.
  FilterSpec filter;
  PreparedMethod prepared;
  /// Empty for one energy.
  HardeningTable hardening;
};

/// The flats and darks of a scan as that retrieval needs them.
FlatField flat_field_for(Backend& backend, const Scan& scan, const Retrieval& retrieval);

/// Runs a plan on one queue: it corrects, solves and converts. A plain retrieval fuses all three in a filter.
class Retriever {
 public:
  /// The plan must outlive it. `batch` is the most groups that one call will bring. The observer is asked
  /// whether to stop within a frame that takes long.
  Retriever(Backend& queue, const RetrievalPlan& plan, int batch, Observer* observer = nullptr);

  /// `frames` holds, for each input, the projections from number `first` on; all images are on the back end.
  void run(const std::vector<Image>& frames, int first, const Image& out);
  /// The same for images on the host, a group at a time. It waits for the results.
  void run_from_host(const std::vector<Image>& frames, int first, const Image& out);

  /// Of everything run so far. Waits for the queue.
  [[nodiscard]] kernels::Tally tally() const;
  /// Those since the last call.
  std::vector<FrameReport> take_reports() { return solver_->take_reports(); }
  [[nodiscard]] bool is_fused() const { return solver_->is_fused(); }

 private:
  Backend* queue_;
  const RetrievalPlan* plan_;
  Corrector corrector_;
  std::unique_ptr<Solver> solver_;
  /// Present if the solver leaves the conversion.
  std::optional<DeviceTally> converted_;
  std::vector<Image> uploaded_;
  Image result_;
};

}  // namespace phaseline
