#include "physics/tomography/multi_material.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/tomography/multi_material_kernels.hpp"
#include "physics/tomography/slabs.hpp"

namespace phaseline {
namespace {

/// What lies further away than this many decay lengths changes a voxel by less than 0.25%.
constexpr double soft_reach = 6;

/// Slices in a row on the back end, with what it takes to filter them.
class SoftSlab {
 public:
  SoftSlab(Backend& backend, const SoftFilter& filter, const SlabWork& work, const Image& slices)
      : backend_(&backend),
        filter_(filter),
        field_{slices.width(), static_cast<float>(work.output.radius)},
        row_pitch_(work.geometry.row_pitch),
        volume_(upload(backend, slices)),
        dense_(backend.allocate(slices.extent(), PixelType::uint8, slices.frames())),
        low_passed_(backend.allocate(grid_for(filter, field_.size), PixelType::complex64, slices.frames())),
        fft_(backend.plan_fft(low_passed_.extent(), Precision::float32, Fft::Domain::complex)) {
    // Beyond the field lies air, or more of what its rim shows. A rim below zero is the fringe of a surface.
    for (int i = 0; i < slices.frames(); ++i) {
      const kernels::Sums sums = backend.sum(kernels::SumRim{volume_.frame(i), field_}, slices.extent());
      outside_.push_back(
          static_cast<float>(std::max(sums[kernels::SumRim::total] / sums[kernels::SumRim::count], 0.0)));
    }
  }

  static Extent grid_for(const SoftFilter& filter, int size) {
    const int side = fast_length(size + std::min(size, static_cast<int>(soft_reach * filter.decay)));
    return {side, side};
  }

  static std::size_t bytes_per_slice(const SoftFilter& filter, int size) {
    return Image::bytes_for({size, size}, PixelType::uint8, 6) +
           Image::bytes_for(grid_for(filter, size), PixelType::complex64, 1);
  }

  void soften() {
    const auto share = static_cast<float>(filter_.sharp_share);
    const auto soft = static_cast<float>(filter_.soft_attenuation);
    const Image marks = backend_->allocate(dense_.extent(), dense_.type(), dense_.frames());
    low_pass({});
    over_voxels(kernels::MarkDenseVoxels{marks, volume_, low_passed_, field_, share, soft,
                                         static_cast<float>(filter_.dense_from)});
    over_voxels(kernels::WidenMarks{dense_, marks, dense_.frames(), 1, 0, 0});
    over_voxels(kernels::WidenMarks{marks, dense_, dense_.frames(), 0, 1, 0});
    over_voxels(kernels::WidenMarks{dense_, marks, dense_.frames(), 0, 0, 1});
    low_pass(dense_);
    over_voxels(kernels::SoftenVoxels{volume_, dense_, low_passed_, field_, share, soft,
                                      static_cast<float>(filter_.soft_scale),
                                      static_cast<float>(filter_.dense_scale)});
    backend_->wait();
  }

  /// The middle of every `step`th slice from that one on.
  [[nodiscard]] kernels::Planes<const float> planes(int first, int step, int size) const {
    const int rim = (field_.size - size) / 2;
    return {volume_.frame(first).row<float>(rim) + rim, volume_.width(), step * volume_.extent().area()};
  }

  [[nodiscard]] double dense_share(int slice) const {
    using Count = kernels::CountDenseVoxels;
    const kernels::Sums sums = backend_->sum(Count{dense_.frame(slice), field_}, dense_.extent());
    return sums[Count::marked] / sums[Count::seen];
  }

 private:
  void over_voxels(const auto& kernel) { backend_->launch(kernel, volume_.extent(), volume_.frames()); }

  void low_pass(const Image& dense) {
    const int slices = volume_.frames();
    const auto squared = static_cast<float>(filter_.decay * filter_.decay);
    for (int i = 0; i < slices; ++i) {
      const Image plane = low_passed_.frame(i);
      backend_->launch(kernels::WeighSoftVoxels{plane, volume_.frame(i),
                                                dense.empty() ? dense : dense.frame(i), field_, outside_[i]},
                       plane.extent());
      fft_->forward(plane, plane);
    }
    backend_->launch(kernels::LowPassAcrossSlices{low_passed_, slices, squared,
                                                  squared / static_cast<float>(row_pitch_ * row_pitch_)},
                     low_passed_.extent());
    for (int i = 0; i < slices; ++i) fft_->inverse(low_passed_.frame(i), low_passed_.frame(i));
  }

  Backend* backend_;
  SoftFilter filter_;
  kernels::FieldOfView field_;
  double row_pitch_;
  Image volume_;
  Image dense_;
  Image low_passed_;
  std::unique_ptr<Fft> fft_;
  std::vector<float> outside_;
};

}  // namespace

SoftFilter soft_filter_for(const Retrieval& retrieval, const DenseMaterial& dense, SliceQuantity quantity) {
  require(retrieval.method == Method::paganin, "a dense material needs the method paganin, not ",
          name_of(retrieval.method));
  require(retrieval.beta.has_value(),
          "a dense material needs the soft one too: its name, or its delta and beta");
  const OpticalConstants soft = contrast_constants(retrieval);
  require(dense.constants.beta > soft.beta,
          "the dense material must absorb more than the soft one, but its beta is ", dense.constants.beta,
          " against ", soft.beta);
  const double sharp_ratio = interface_delta_beta(soft, dense.constants);
  require(sharp_ratio > 0 && sharp_ratio < retrieval.delta_beta,
          "where the dense material meets the soft one, delta/beta is ", format_number(sharp_ratio, 4),
          "; it must be positive and below the soft material's own, ",
          format_number(retrieval.delta_beta, 4));
  const Length pixel = retrieval.sample_pixel_size().x;
  const double per_beta = attenuation_coefficient(1, retrieval.energy) * pixel;
  SoftFilter filter{.decay = paganin_reach(retrieval, pixel) / decay_lengths,
                    .sharp_share = sharp_ratio / retrieval.delta_beta,
                    .soft_attenuation = per_beta * soft.beta,
                    .dense_from = per_beta * std::lerp(soft.beta, dense.constants.beta, dense.threshold),
                    .soft_scale = 1,
                    .dense_scale = 1};
  switch (quantity) {
    case SliceQuantity::mu: filter.soft_scale = filter.dense_scale = in(units::cm, pixel); break;
    case SliceQuantity::fraction: filter.soft_scale = filter.dense_scale = 1 / filter.soft_attenuation; break;
    case SliceQuantity::delta:
      filter.soft_scale = retrieval.delta_beta / per_beta;
      filter.dense_scale = sharp_ratio / per_beta;
      break;
    case SliceQuantity::scattering:
    case SliceQuantity::mu_per_pixel: break;
  }
  return filter;
}

SoftenedSlabs soften_slabs(Backend& backend, const SoftFilter& filter, const SlabWork& work,
                           const std::function<kernels::Tally(const SlabWork&)>& make_slices) {
  // Slices that are smaller than the field are made with what lies around them.
  const int unused = std::max(work.geometry.field_of_view() - work.output.size + 1, 0) / 2;
  const int size = work.output.size + 2 * std::min(unused, static_cast<int>(soft_reach * filter.decay));
  const int height = work.geometry.detector.height;
  const Rows wanted = work.slices;
  const int margin = static_cast<int>(std::ceil(soft_reach * filter.decay / work.geometry.row_pitch)) +
                     kernels::WidenMarks::reach;
  const auto with_margins = [&](Rows rows) {
    const int first = std::max(rows.first - margin, 0);
    return Rows{first, std::min(rows.last() + margin + 1, height) - first};
  };
  // A third of the memory is left to the projections.
  const std::size_t slice_bytes = SoftSlab::bytes_per_slice(filter, size);
  const auto room = static_cast<int>(
      std::min({work.memory / 3 * 2 / slice_bytes, std::size_t{1} << 20U,
                available_host_bytes() / 2 / Image::bytes_for({size, size}, PixelType::float32, 1)}));

  SliceOutput output = work.output;
  output.scale = 1;
  const int batch = std::min(wanted.count, slices_in_batch(backend));
  SliceWriter writer(backend, output, batch, work.options.timings);
  std::vector<double> dense_shares;
  for (int first = 0, count = 1; first < wanted.count; first += count, count = 1) {
    if (output.sink->has(first)) continue;
    while (first + count < wanted.count && !output.sink->has(first + count) && wanted.step <= 2 * margin &&
           with_margins(wanted.part(first, count + 1)).count <= room)
      ++count;
    const Rows rows = with_margins(wanted.part(first, count));
    if (rows.count > room) {
      throw MemoryError("the soft material's filter reaches over ", rows.count, " slices, which need ",
                        format_bytes(1.5 * rows.count * static_cast<double>(slice_bytes)),
                        "; allow more memory, or make the slices smaller");
    }
    const Image sharp({size, size}, PixelType::float32, rows.count);
    MemoryFrames sink(sharp);
    PartOfProgress progress(work.options.observer, first, first + count, wanted.count);
    make_slices({.geometry = work.geometry,
                 .filter = work.filter,
                 .slices = rows,
                 .output = {&sink, size, output.radius, 1, {}},
                 .memory = work.memory / 3,
                 .options = {&progress, work.options.timings, work.options.batch}});
    SoftSlab slab(backend, filter, work, sharp);
    timed(work.options.timings, "soft filter", [&] { slab.soften(); });
    for (int i = first; i < first + count; i += batch)
      writer.write(slab.planes(wanted.at(i) - rows.first, wanted.step, output.size), i,
                   std::min(batch, first + count - i));
    for (int i = first; i < first + count; ++i)
      dense_shares.push_back(slab.dense_share(wanted.at(i) - rows.first));
  }
  return {writer.tally(), std::accumulate(dense_shares.begin(), dense_shares.end(), 0.0) /
                              static_cast<double>(dense_shares.size())};
}

}  // namespace phaseline
