#include "core/fourier/fourier_filter.hpp"

#include "core/error.hpp"
#include "core/fourier/fourier_kernels.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline {
namespace {

/// Any size and precision: the back end's FFT library between pixel kernels, a frame at a time.
template <class Real>
class GeneralFilter final : public FourierFilter {
 public:
  GeneralFilter(Backend& backend, const FilterSpec& spec)
      : FourierFilter(backend, spec),
        fft_(backend.plan_fft(spec.padding.grid, spec.precision, Fft::Domain::real)),
        padded_(backend.allocate(spec.padding.grid, real_type(spec.precision), 1)),
        spectra_(backend.allocate({spec.padding.grid.width / 2 + 1, spec.padding.grid.height},
                                  complex_type(spec.precision), spec.inputs() > 1 ? 2 : 1)) {
    if (const auto* lorentzian = std::get_if<Lorentzian>(&spec.response)) {
      const FrequencySum& terms = lorentzian->terms;
      along_x_ = upload_table(backend, std::vector<Real>(terms.along_x.begin(), terms.along_x.end()));
      along_y_ = upload_table(backend, std::vector<Real>(terms.along_y.begin(), terms.along_y.end()));
    }
  }

  [[nodiscard]] bool is_fused() const override { return false; }

 private:
  using Complex = kernels::Complex<Real>;

  void filter(std::span<const RawFrames> stacks, const Image& out, kernels::Tally* tally) override {
    const kernels::Padding& padding = spec().padding;
    const Offset origin{padding.origin.x + spec().window.origin.x, padding.origin.y + spec().window.origin.y};
    for (int output = 0; output < out.frames(); ++output) {
      for (int input = 0; input < spec().inputs(); ++input)
        add_filtered(radiographs<Real>(frame_of(stacks, output, input), tally), input);
      fft_->inverse(spectra_.frame(0), padded_);
      backend().template launch<kernels::Finish>(out.frame(output), padded_, origin, spec().conversion,
                                                 tally);
    }
  }

  void add_filtered(const kernels::Radiographs<Real>& frame, int input) {
    const Extent grid = spec().padding.grid;
    backend().launch(kernels::Correct<Real>{frame, spec().padding, 1, padded_.data<Real>()}, grid);
    const Image spectrum = spectra_.frame(input == 0 ? 0 : 1);
    fft_->forward(padded_, spectrum);
    const auto* table = std::get_if<GainTable>(&spec().response);
    const Image gains = table != nullptr ? table->gains.frame(input) : Image{};
    backend().launch(kernels::ApplyResponse<Real>{.sum = spectra_,
                                                  .spectrum = spectrum.data<Complex>(),
                                                  .table = gains.data<Real>(),
                                                  .along_x = along_x_.data<Real>(),
                                                  .along_y = along_y_.data<Real>(),
                                                  .scale = 1 / static_cast<Real>(grid.area()),
                                                  .add = input > 0},
                     spectrum.extent());
  }

  std::unique_ptr<Fft> fft_;
  Image padded_;
  Image spectra_;
  Image along_x_;
  Image along_y_;
};

Extent table_extent(const FrequencySum& terms) {
  return {static_cast<int>(terms.along_y.size()), static_cast<int>(terms.along_x.size())};
}

}  // namespace

int FilterSpec::inputs() const {
  const auto* table = std::get_if<GainTable>(&response);
  return table != nullptr ? table->gains.frames() : 1;
}

GainTable tabulate_gain(Backend& backend, const FrequencySum& terms, int inputs, Precision precision,
                        const std::function<double(double, double, int)>& gain) {
  const Extent extent = table_extent(terms);
  const Image gains(extent, real_type(precision), inputs);
  with_real(precision, [&]<class Real>(Real) {
    ThreadPool(backend.threads()).for_each(extent.height * inputs, [&](int line, int /*thread*/) {
      Real* out = gains.data<Real>() + extent.index(0, line);
      const double term_x = terms.along_x[line % extent.height];
      for (const double term_y : terms.along_y)
        *out++ = static_cast<Real>(gain(term_x, term_y, line / extent.height));
    });
  });
  return {upload(backend, gains)};
}

void FourierFilter::run(std::span<const RawFrames> stacks, const Image& out, const DeviceTally& tally) {
  const Memory memory = backend_->memory();
  int count = 0;
  for (const auto& [frames, calibration] : stacks) {
    if (is_complex(frames.type())) throw InputError("radiographs must be real, not ", name_of(frames.type()));
    frames.require(memory, spec_.frame, frames.type());
    if (!calibration.empty()) calibration.require(memory, spec_.frame, complex_type(spec_.precision));
    require(stacks.size() == 1 || (frames.frames() == 1 && out.frames() == 1),
            "frames that lie apart are filtered for one output at a time");
    count += frames.frames();
  }
  out.require(memory, spec_.window.extent, real_type(spec_.precision));
  require(count == out.frames() * spec_.inputs(), "the filter needs ",
          counted(kernels::wide(out.frames(), spec_.inputs()), "frame"), " for ",
          counted(out.frames(), "output"), ", not ", count);
  filter(stacks, out, tally.get());
}

RawFrames FourierFilter::frame_of(std::span<const RawFrames> stacks, int output, int input) const {
  if (stacks.size() > 1) return stacks[input];
  return {stacks[0].frames.frame(output * spec_.inputs() + input), stacks[0].calibration};
}

std::unique_ptr<FourierFilter> prepare(Backend& backend, const FilterSpec& spec) {
  const Extent grid = spec.padding.grid;
  require(Region{spec.padding.origin, spec.frame}.lies_within(grid), "a frame of ", spec.frame,
          " does not fit a padded size of ", grid);
  require(spec.window.lies_within(spec.frame), "the region lies outside the frame of ", spec.frame);
  const Extent frequencies{grid.height / 2 + 1, grid.width / 2 + 1};
  if (const auto* table = std::get_if<GainTable>(&spec.response)) {
    table->gains.require(backend.memory(), frequencies, real_type(spec.precision));
  } else if (table_extent(std::get<Lorentzian>(spec.response).terms) != frequencies) {
    throw InputError("the filter's terms were not made for a grid of ", grid);
  }
  if (auto fused = spec.allow_fused ? backend.fuse(spec) : nullptr) return fused;
  return with_real(spec.precision, [&]<class Real>(Real) -> std::unique_ptr<FourierFilter> {
    return std::make_unique<GeneralFilter<Real>>(backend, spec);
  });
}

}  // namespace phaseline
