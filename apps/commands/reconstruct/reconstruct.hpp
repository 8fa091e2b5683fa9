// The parts of `phaseline reconstruct`.
#pragma once

#include "apps/commands/retrieve/retrieve.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "physics/tomography/reconstruct.hpp"

namespace phaseline::app {

/// A scan that is open, with its axis found and all its settings settled.
class PreparedScan {
 public:
  /// `arguments` are laid over the experiment's `reconstruction`. It warns of all that it notices.
  PreparedScan(RetrievalRequest request, const Node& arguments, Job& job);

  [[nodiscard]] const RetrievalData& data() const { return data_; }
  [[nodiscard]] const TomographySettings& settings() const { return settings_; }
  [[nodiscard]] Reconstructor& reconstructor() { return *reconstructor_; }
  [[nodiscard]] const std::optional<AxisEstimate>& estimate() const { return reconstructor_->estimate(); }
  /// The rows that have slices; in a series, the one row.
  [[nodiscard]] Rows rows() const { return *settings_.tomography.rows; }
  [[nodiscard]] bool is_series() const { return !settings_.axis_series.empty(); }
  [[nodiscard]] int slices() const {
    return is_series() ? static_cast<int>(settings_.axis_series.size()) : rows().count;
  }
  [[nodiscard]] FrameFormat format() const;
  /// What the slices record about themselves.
  [[nodiscard]] io::Description description() const;
  /// The quantity in a part of a stored slice.
  [[nodiscard]] std::vector<float> values_of(const Image& slice, Region part) const;

  /// Makes those slices that the sink lacks.
  ReconstructionReport run(FrameSink& sink, const RunOptions& options);
  /// Every rank must call it. It also warns of what the run has shown.
  void describe(Summary& summary, const ReconstructionReport& report, const Job& job) const;

 private:
  void settle_frames(const Job& job);
  void settle_quantity();
  void settle_cone(const Job& job);
  void settle_range(const Job& job);
  [[nodiscard]] Words advice_on_axis() const;
  [[nodiscard]] Words advice_on_levels(const ReconstructionReport& report, const Job& job) const;
  void describe_axis(Summary& summary) const;
  void describe_slices(Summary& summary) const;
  [[nodiscard]] double axis_tilt_deg(double slope) const;

  RetrievalData data_;
  /// Of each frame that is used, in the input.
  std::vector<int> frame_numbers_;
  Extent padded_;
  TomographySettings settings_;
  std::unique_ptr<Reconstructor> reconstructor_;
};

/// A sink that calls `write`, and has the frames of which `has` says so.
class CallingSink final : public FrameSink {
 public:
  explicit CallingSink(
      std::function<void(int, const Image&)> write, std::function<bool(int)> has = [](int) { return false; })
      : write_(std::move(write)), has_(std::move(has)) {}

  void write(int index, const Image& frame) override { write_(index, frame); }
  [[nodiscard]] bool has(int index) const override { return has_(index); }

 private:
  std::function<void(int, const Image&)> write_;
  std::function<bool(int)> has_;
};

/// What a slice adds to the preview, and to the report of a series.
std::vector<float> note_on(const PreparedScan& scan, int index, const Image& slice);
/// From the notes of all slices: three cuts at right angles, or of a few rows a slice and its sinogram.
Image draw_volume(PreparedScan& scan, const std::vector<std::vector<float>>& notes);
/// Likewise, the page of a series.
std::string series_report(const PreparedScan& scan, const std::vector<std::vector<float>>& notes,
                          const std::string& signature);

}  // namespace phaseline::app
