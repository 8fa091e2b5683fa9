// The retrieved projections of a scan, brought to a back end a few rows at a time.
#pragma once

#include "physics/retrieval/retrieve.hpp"
#include "physics/tomography/geometry.hpp"
#include "physics/tomography/row_stack.hpp"

namespace phaseline {

/// The mean attenuation of a projection, over the rows that were loaded: at its borders and between them.
struct FrameLevels {
  double left = 0;
  double right = 0;
  double between = 0;
  int rows = 0;
};

class Projections {
 public:
  /// The back end and the tomography must outlive it.
  Projections(Backend& backend, Retrieval retrieval, std::vector<Scan> scans, const Tomography& tomography);

  /// A BandReader, with the columns upright and the rows as they are stored.
  RowStack bands(const std::vector<int>& frames, int count, const RunOptions& options);

  /// From now on it removes stripes, but for what is symmetric about this axis of the stored frames.
  void remove_stripes(double axis, double slope);

  /// Those upright rows of `count` projections, with a cone's weights. They last until others are asked for.
  const RowStack& load(const ScanGeometry& geometry, Rows rows, int first, int count,
                       const RunOptions& options);
  void release();

  [[nodiscard]] const RetrievalReport& report() const { return report_; }
  [[nodiscard]] const std::vector<FrameLevels>& levels() const { return levels_; }

 private:
  /// A retrieval that only reads the rows which it needs.
  struct Band {
    /// Of the region, as they are stored.
    Rows rows;
    std::vector<SharedSource> sources;
    RetrievalPlan plan;
    bool has_stripes = true;
  };

  Band& band_of(Rows stored);
  void calibrate_stripes(Band& band, int input, const std::vector<int>& frames, const RunOptions& options);
  void note_levels(int first);
  [[nodiscard]] RetrievalPlan attenuation_plan(const Band& band, int input, Region window) const;
  /// Hands the attenuation in a window of those frames to take(queue, place in the list, image).
  void for_attenuations(const Band& band, int input, Region window, const std::vector<int>& frames,
                        const ImageConsumer& take, const RunOptions& options);

  Backend* backend_;
  Retrieval retrieval_;
  std::vector<Scan> scans_;
  const Tomography* tomography_;
  Region region_;
  /// The column in the middle row, and its slope.
  std::optional<std::array<double, 2>> stripes_axis_;

  std::optional<Band> band_;
  RowStack loaded_;
  std::tuple<Rows, int, int> loaded_part_;
  RetrievalReport report_;
  std::vector<FrameLevels> levels_;
};

}  // namespace phaseline
