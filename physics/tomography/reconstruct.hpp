// From raw frames to slices: flats, stripes, retrieval and reconstruction.
#pragma once

#include "physics/retrieval/retrieve.hpp"
#include "physics/tomography/geometry.hpp"
#include "physics/tomography/multi_material.hpp"

namespace phaseline {

class Projections;

struct ReconstructionReport {
  /// The range of the slices; `saturated` counts the voxels beyond the range of their storage.
  kernels::Tally tally;
  /// The slices made by this run, which leaves out those that the sink had.
  int slices_made = 0;
  RetrievalReport retrieval;
  /// True if the projections do not fall to the empty beam at the border of the field.
  bool is_truncated = false;
  /// The projections that are blank, or have less than a tenth of the usual light.
  std::set<int> lost_frames = {};
  /// With a dense material: the share of the voxels that were kept sharp.
  double dense_share = 0;
};

struct OneSlice {
  /// On the host, as float32.
  Image image;
  ReconstructionReport report;
};

/// The quantity that the projections must have for slices of that one.
Quantity projected(SliceQuantity quantity);

/// For frames of that size. The axis is left at zero.
ScanGeometry geometry_of(const Retrieval& retrieval, const Tomography& tomography, Extent frame);

/// The default of Tomography::memory_bytes.
std::size_t slab_memory(const Backend& backend);

/// A reconstruction of one scan. Slices are computed in single precision, whatever the retrieval's.
class Reconstructor {
 public:
  /// One scan for each of the retrieval's distances. It looks for the axis, unless that is given. The back
  /// end must outlive it.
  Reconstructor(Backend& backend, Retrieval retrieval, Tomography tomography, std::vector<Scan> scans,
                const RunOptions& options = {});
  Reconstructor(const Reconstructor&) = delete;
  Reconstructor& operator=(const Reconstructor&) = delete;
  ~Reconstructor();

  /// With its axis, rows and size settled.
  [[nodiscard]] const Tomography& tomography() const { return tomography_; }
  [[nodiscard]] const ScanGeometry& geometry() const { return geometry_; }
  /// Empty if the axis was given.
  [[nodiscard]] const std::optional<AxisEstimate>& estimate() const { return estimate_; }
  [[nodiscard]] bool is_direct() const { return tomography_.direct || !geometry_.is_parallel(); }

  /// Makes every slice that the sink does not have yet.
  ReconstructionReport run(FrameSink& sink, const SliceStorage& storage = {}, const RunOptions& options = {});
  /// The same for other rows, about another axis.
  ReconstructionReport run(Rows rows, double axis_px, FrameSink& sink, const SliceStorage& storage = {},
                           const RunOptions& options = {});
  /// The first of its slices.
  OneSlice slice(const RunOptions& options = {});
  /// The retrieved projections of one row, on the host, in the order of the scan.
  Image sinogram(int row);

 private:
  void settle_axis(const RunOptions& options);
  /// Between the columns of the stored frames and of the upright ones, either way.
  [[nodiscard]] double mirrored(double column) const;
  [[nodiscard]] double slice_scale() const;
  void review_levels(ReconstructionReport& report) const;

  Backend* backend_;
  Retrieval retrieval_;
  Tomography tomography_;
  ScanGeometry geometry_;
  std::optional<AxisEstimate> estimate_;
  std::optional<SoftFilter> soft_filter_;
  std::unique_ptr<Projections> projections_;
};

/// A stack of corrected radiographs on the host, in one call. The slices are on the host too. Throws
/// InputError if the axis is not given and cannot be found.
Image reconstruct(Backend& backend, const Retrieval& retrieval, const Tomography& tomography,
                  const Image& radiographs);

}  // namespace phaseline
