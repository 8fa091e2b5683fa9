#include "gpu/fused.hpp"

#include "core/fourier/fourier_kernels.hpp"

namespace phaseline::gpu {
namespace {

using kernels::divide_up;
using kernels::round_up;
using kernels::wide;

/// How many of `wanted` items go in one launch, given the bytes that each needs.
int items_per_launch(const Backend& backend, int wanted, std::size_t bytes_each, std::size_t budget) {
  const std::size_t fit = std::min(budget, backend.available_bytes() / 4) / bytes_each;
  constexpr std::size_t most = 1024;
  const auto largest = static_cast<int>(std::clamp<std::size_t>(fit, 1, most));
  return divide_up(wanted, divide_up(wanted, largest));
}

class FusedFilter final : public FourierFilter {
 public:
  FusedFilter(Backend& backend, PassLauncher launch, const FilterSpec& spec, GridLayout layout)
      : FourierFilter(backend, spec), launch_(std::move(launch)), tables_(backend, spec, layout) {
    const Extent extent{layout.rows.columns() + 1, round_up(spec.frame.height, 4)};
    outputs_per_launch_ =
        items_per_launch(backend, std::max(spec.batch, 1),
                         Image::bytes_for(extent, PixelType::complex64, spec.inputs()), 384U << 20U);
    storage_ = backend.allocate(extent, PixelType::complex64, outputs_per_launch_ * spec.inputs());
  }

 private:
  void filter(const Image& frames, const Image& calibration, const Image& out,
              kernels::Tally* tally) override {
    const int inputs = spec().inputs();
    for (int first = 0; first < out.frames(); first += outputs_per_launch_) {
      const int count = std::min(outputs_per_launch_, out.frames() - first);
      run_passes(readable(frames.slice(first * inputs, count * inputs), calibration, tally),
                 out.slice(first, count), tally);
    }
  }

  /// The row pass reads the two common pixel types. Frames of the others are corrected into floats first.
  kernels::Radiographs<float> readable(const Image& frames, const Image& calibration, kernels::Tally* tally) {
    const auto raw = as_radiographs<float>(frames, calibration, tally);
    if (frames.type() == PixelType::uint16 || frames.type() == PixelType::float32) return raw;
    if (corrected_.empty())
      corrected_ = backend().allocate(frames.extent(), PixelType::float32, storage_.frames());
    backend().launch(kernels::Correct<float>{raw, {frames.extent(), {}}, 0, corrected_.data<float>()},
                     frames.extent(), frames.frames());
    return as_radiographs<float>(corrected_, {}, tally);
  }

  void run_passes(const kernels::Radiographs<float>& frames, const Image& out, kernels::Tally* tally) {
    const GridLayout layout = tables_.layout;
    const kernels::Padding& padding = spec().padding;
    const Region window = spec().window;
    const int inputs = spec().inputs();
    const Spectra spectra{storage_.data<Value>(), storage_.width() / 2, storage_.height()};
    launch_(ForwardRows{frames, padding, tables_.row_twiddles.get(), spectra}, layout.rows,
            {out.frames() * inputs, spectra.height / 4});
    launch_(FilterColumns{.spectra = spectra,
                          .frame_height = spec().frame.height,
                          .padding = padding,
                          .window = window,
                          .rows = layout.rows,
                          .twiddles = tables_.column_twiddles.get(),
                          .constant_row = tables_.constant_row,
                          .column_terms = tables_.column_terms.data<float>(),
                          .row_terms = tables_.row_terms.data<float>(),
                          .gains = tables_.gains.data<float>(),
                          .inputs = inputs,
                          .scale = tables_.scale},
            layout.columns, {spectra.column_pairs, out.frames() * inputs});
    launch_(InverseRows{.spectra = spectra,
                        .inputs = inputs,
                        .left = padding.origin.x + window.origin.x,
                        .window = window.extent,
                        .twiddles = tables_.row_twiddles.get(),
                        .conversion = spec().conversion,
                        .out = out.data<float>(),
                        .tally = tally},
            layout.rows, {divide_up(window.extent.height, 4), out.frames()});
  }

  PassLauncher launch_;
  FilterTables tables_;
  int outputs_per_launch_;
  Image storage_;
  Image corrected_;
};

class FusedFormation final : public ImageFormation {
 public:
  FusedFormation(Backend& backend, PassLauncher launch, const FormationSpec& spec, GridLayout layout)
      : ImageFormation(backend, spec),
        launch_(std::move(launch)),
        tables_(backend, spec, layout),
        first_column_(spec.window.origin.x / Waves::strip * Waves::strip) {
    const Extent extent{
        round_up(spec.window.origin.x + spec.window.extent.width, Waves::strip) - first_column_,
        spec.grid.height};
    const int energies = items_per_launch(
        backend, spec.energies(), Image::bytes_for(extent, PixelType::complex64, 1), std::size_t{4} << 30U);
    storage_ = backend.allocate(extent, PixelType::complex64, energies);
  }

 private:
  void form(const Image& thickness, const Image& intensity, const Image& profiles) override {
    const Extent grid = spec().grid;
    const int materials = spec().materials();
    const Waves waves{storage_.data<Value>(), first_column_, storage_.extent()};
    for (int first = 0; first < spec().energies(); first += storage_.frames()) {
      const int count = std::min(storage_.frames(), spec().energies() - first);
      launch_(PropagateRows{thickness.data<float>(), grid, materials,
                            tables_.interactions.data<kernels::Interaction<float>>() + wide(first, materials),
                            tables_.row_factors.data<Value>() + wide(first, grid.width),
                            tables_.row_twiddles.get(), waves},
              tables_.layout.rows, {count * PropagateRows::band, grid.height / (2 * PropagateRows::band)});
      launch_(PropagateColumns{.waves = waves,
                               .energies = count,
                               .factors = tables_.column_factors.data<Value>() + wide(first, grid.height),
                               .weights = tables_.weights.data<float>() + first,
                               .profiles = profiles.row<float>(first),
                               .twiddles = tables_.column_twiddles.get(),
                               .window = spec().window,
                               .intensity = intensity.data<float>(),
                               .add = first > 0},
              tables_.layout.columns, {waves.extent.width / 2, 1});
    }
  }

  PassLauncher launch_;
  FormationTables tables_;
  int first_column_;
  Image storage_;
};

}  // namespace

std::unique_ptr<FourierFilter> make_fused_filter(Backend& backend, PassLauncher launch,
                                                 const FilterSpec& spec, GridLayout layout) {
  return std::make_unique<FusedFilter>(backend, std::move(launch), spec, layout);
}

std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, PassLauncher launch,
                                                     const FormationSpec& spec, GridLayout layout) {
  return std::make_unique<FusedFormation>(backend, std::move(launch), spec, layout);
}

}  // namespace phaseline::gpu
