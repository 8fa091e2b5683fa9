// A retrieval, prepared for frames of one size.
#pragma once

#include "core/decimation.hpp"
#include "physics/correction/flat_field.hpp"
#include "physics/correction/registration.hpp"
#include "physics/retrieval/refiner.hpp"

namespace phaseline {

/// The tables of a retrieval. They are made once, and shared by the Retrievers on all queues of a back end.
struct RetrievalPlan {
  /// One scan for each geometry. Reads their flats and darks.
  RetrievalPlan(Backend& backend, Retrieval description, const std::vector<Scan>& scans);
  /// For frames that are corrected already.
  RetrievalPlan(Backend& backend, const Retrieval& description, Extent frame);

  [[nodiscard]] int inputs() const { return static_cast<int>(flat_fields.size()); }

  Retrieval retrieval;
  /// The part of each frame that is returned.
  Region window;
  std::vector<FlatField> flat_fields;
  FilterSpec filter;
  /// For kernels::Linearise; empty for one energy.
  Image hardening_table;
  GainTable alignment;
};

/// The scratch memory and transforms for running a plan on one queue. A plain retrieval is a single fused
/// filter; each option that does not fit in it adds a pass before or after.
class Retriever {
 public:
  /// The plan must outlive it.
  Retriever(Backend& queue, const RetrievalPlan& plan, int batch);

  /// `frames` holds, for each input, the projections from number `first` on; all images are on the back end.
  void run(const std::vector<Image>& frames, int first, const Image& out);
  /// The same for images on the host, a frame at a time. It waits for the results.
  void run_from_host(const std::vector<Image>& frames, int first, const Image& out);

  /// Of everything run so far. Waits for the queue.
  [[nodiscard]] kernels::Tally tally() const;
  [[nodiscard]] bool is_fused() const { return filter_->is_fused(); }

 private:
  /// Weights along each axis that make a sum over a frame its mean over some area.
  struct MeanWeights {
    Image along_x;
    Image along_y;
  };

  void prepare_corrections();
  void correct(const Image& raw, const Image& calibration, const Image& corrected);
  void divide_by_mean(const Image& frame, const MeanWeights& weights);
  void filter(const Image& frames, const Image& calibration, const Image& out);
  void sharpen_into(const Image& out, const DeviceTally& tally);
  void refine_into(const Image& corrected, const Image& out);

  Backend* queue_;
  const RetrievalPlan* plan_;
  Precision precision_;
  /// How filtered contrast is converted, and whether kernels::Linearise follows.
  kernels::Conversion conversion_;
  bool linearises_;
  std::unique_ptr<FourierFilter> filter_;
  /// The last pass tallies on its own, so that the range is the output's.
  DeviceTally last_tally_;
  DeviceTally earlier_tally_;

  Image blended_calibration_;
  Image corrected_;
  Image with_zingers_;
  Image column_sums_;
  MeanWeights empty_beam_;
  MeanWeights padded_grid_;
  std::optional<Registration> registration_;
  Image registered_;
  std::optional<Decimator> unsharp_blur_;
  Image sharp_and_blurred_;
  std::unique_ptr<Refiner> refiner_;
  Image estimate_;
  kernels::Tally::Count unrefined_ = 0;
  std::vector<Image> uploaded_;
  Image result_;
};

}  // namespace phaseline
