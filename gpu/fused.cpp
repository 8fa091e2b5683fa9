#include "gpu/fused.hpp"

#include "core/fourier/formation_tables.hpp"
#include "core/fourier/fourier_kernels.hpp"

namespace phaseline::gpu {
namespace {

using kernels::divide_up;
using kernels::round_up;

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
  void filter(std::span<const RawFrames> stacks, const Image& out, kernels::Tally* tally) override {
    const int inputs = spec().inputs();
    if (stacks.size() > 1) {
      for (int input = 0; input < inputs; ++input) transform_rows(stacks[input], input, tally);
      return finish(out, tally);
    }
    for (int first = 0; first < out.frames(); first += outputs_per_launch_) {
      const int count = std::min(outputs_per_launch_, out.frames() - first);
      transform_rows({stacks[0].frames.slice(first * inputs, count * inputs), stacks[0].calibration}, 0,
                     tally);
      finish(out.slice(first, count), tally);
    }
  }

  /// The row pass reads the two common pixel types. Frames of the others are corrected into floats first.
  kernels::Radiographs<float> readable(const RawFrames& stack, kernels::Tally* tally) {
    const Image& frames = stack.frames;
    const auto raw = radiographs<float>(stack, tally);
    if (frames.type() == PixelType::uint16 || frames.type() == PixelType::float32) return raw;
    if (corrected_.empty())
      corrected_ = backend().allocate(frames.extent(), PixelType::float32, storage_.frames());
    backend().launch(kernels::Correct<float>{raw, {frames.extent(), {}}, 0, corrected_.data<float>()},
                     frames.extent(), frames.frames());
    return as_radiographs<float>(corrected_, {}, tally);
  }

  [[nodiscard]] Spectra spectra_from(int first) const {
    return {storage_.frame(first).data<Value>(), storage_.width() / 2, storage_.height()};
  }

  void transform_rows(const RawFrames& stack, int first, kernels::Tally* tally) {
    launch_(
        ForwardRows{readable(stack, tally), spec().padding, tables_.row_twiddles.get(), spectra_from(first)},
        tables_.layout.rows, {stack.frames.frames(), storage_.height() / 4});
  }

  void finish(const Image& out, kernels::Tally* tally) {
    const GridLayout layout = tables_.layout;
    const kernels::Padding& padding = spec().padding;
    const Region window = spec().window;
    const int inputs = spec().inputs();
    const Spectra spectra = spectra_from(0);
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
        layout_(layout),
        tables_(backend, spec, layout),
        row_twiddles_(backend, layout.rows),
        column_twiddles_(backend, layout.columns),
        storage_(backend.allocate(
            spec.grid, PixelType::complex64,
            items_per_launch(backend, spec.energies(), Image::bytes_for(spec.grid, PixelType::complex64, 1),
                             std::size_t{4} << 30U))) {}

 private:
  [[nodiscard]] int lines_at_once() const override { return storage_.frames(); }

  void form(const FormationInput& input, Lines lines, const Image& intensity, bool add) override {
    const Extent grid = spec().grid;
    const Region window = spec().window;
    const Waves whole{storage_.data<Value>(), grid, 0, grid.width};
    const Waves in_window = Waves::across(window, whole.values, grid);
    const auto along_x = [&](int screen) {
      return tables_.propagator(input.screens[screen].distance).along_x.row<Value>(lines.first);
    };
    const auto along_y = [&](int screen) {
      return tables_.propagator(input.screens[screen].distance).along_y.row<Value>(lines.first);
    };
    const auto launch_rows = [&](const Pass& pass) {
      launch_(pass, layout_.rows, {lines.count * band, grid.height / (2 * band)});
    };

    const int last = static_cast<int>(input.screens.size()) - 1;
    for (int i = 0; i <= last; ++i) {
      const Screen& screen = input.screens[i];
      if (screen.fill) screen.fill();
      const Maps maps{input.thickness.frame(screen.first_material).data<float>(), screen.materials,
                      tables_.interactions<float>(screen, lines.first), spec().materials()};
      const Waves waves = i == last ? in_window : whole;
      if (i == 0) {
        launch_rows(PropagateRows{maps, along_x(i), row_twiddles_.get(), waves});
      } else if (i % 2 == 0) {
        launch_rows(RelayRows{along_x(i - 1), maps, along_x(i), row_twiddles_.get(), waves});
      } else {
        launch_(RelayColumns{along_y(i - 1), maps, i < last ? along_y(i) : nullptr, column_twiddles_.get(),
                             whole},
                layout_.columns, {grid.width / 2, lines.count});
      }
    }
    // The last pass runs along columns, so after another such pass the rows have to catch up first.
    if (last % 2 == 1) launch_rows(RelayRows{along_x(last), {}, nullptr, row_twiddles_.get(), in_window});
    for (int frame = 0; frame < intensity.frames(); ++frame) {
      launch_(PropagateColumns{.waves = in_window,
                               .energies = lines.count,
                               .factors = along_y(last),
                               .weights = tables_.weights(frame) + lines.first,
                               .profiles = input.profiles.row<float>(lines.first),
                               .twiddles = column_twiddles_.get(),
                               .window = window,
                               .intensity = intensity.frame(frame).data<float>(),
                               .add = add},
              layout_.columns, {(in_window.end - in_window.begin) / 2, 1});
    }
  }

  PassLauncher launch_;
  GridLayout layout_;
  FormationTables tables_;
  TwiddleTable row_twiddles_;
  TwiddleTable column_twiddles_;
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
