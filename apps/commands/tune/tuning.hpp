// The parts of `phaseline tune`.
#pragma once

#include "apps/jobs/job.hpp"
#include "apps/report/report.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::app {

/// What has been found out, and the series that shows it.
struct Tuning {
  Report report;
  /// One for each point of the report, for frames that are corrected already.
  std::vector<Retrieval> shown;
  /// The settings for best.yaml; none if the images cannot tell.
  Node estimate;

  /// `values` are as for --series, and the slider starts nearest to `best`.
  void set_series(const std::string& key, const std::string& values, double best);
  /// `doubt` is empty if there is an estimate.
  void conclude(const std::string& doubt);
};

/// Corrected frames on the back end, and their numbers in the input.
struct CorrectedFrames {
  std::vector<Image> images;
  std::vector<int> numbers;
};

/// The retrieval of the data, for frames that are corrected already.
Retrieval without_corrections(const RetrievalData& data);
/// True for a tomographic scan, with a method that needs only the rows around a slice.
bool can_be_sliced(const RetrievalData& data);

Tuning tune_ratio(Job& job, const RetrievalData& data, const CorrectedFrames& frames,
                  const std::string& series);
/// `length` is from the source to the detector, if that is what is known.
Tuning tune_distance(Job& job, const RetrievalData& data, const Image& frame, std::optional<Length> length);

/// These give the report its scenes: a frame, or a slice through what it shows best.
void draw_frames(Job& job, const RetrievalData& data, const Image& frame, Tuning& tuning);
void draw_slices(Job& job, const RetrievalData& data, const Image& frame, Tuning& tuning);

}  // namespace phaseline::app
