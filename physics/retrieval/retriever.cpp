#include "physics/retrieval/retriever.hpp"

#include "core/error.hpp"
#include "core/fourier/fourier_kernels.hpp"
#include "core/kernels/image_kernels.hpp"
#include "physics/correction/correction_kernels.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

using Kind = kernels::Conversion::Kind;

/// A scan that only has a size.
class Blank final : public FrameSource {
 public:
  explicit Blank(Extent extent) : extent_(extent) {}
  [[nodiscard]] int frames() const override { return 0; }
  [[nodiscard]] FrameFormat format() const override { return {extent_}; }
  void read_into(int index, const Image& /*frame*/) const override {
    throw InputError("there is no frame ", index);
  }

 private:
  Extent extent_;
};

Extent common_extent(const std::vector<Scan>& scans, const Retrieval& retrieval) {
  if (scans.empty() || scans.size() != retrieval.geometries.size()) {
    throw InputError("there must be one input for each distance, not ", scans.size(), " for ",
                     retrieval.geometries.size());
  }
  const FrameSource& first = *scans.front().projections;
  for (const Scan& scan : scans) {
    const FrameFormat format = scan.projections->format();
    if (format.channels != 1)
      throw InputError("the frames are ", to_text(format), "; retrieval needs grey values");
    if (format.extent != first.format().extent || scan.projections->frames() != first.frames()) {
      throw InputError("all distances need the same frames, but one has ", first.frames(), " of ",
                       to_text(first.format().extent), " and another ", scan.projections->frames(), " of ",
                       to_text(format.extent));
    }
  }
  return first.format().extent;
}

Image tabulate_hardening(Backend& backend, const Retrieval& retrieval) {
  using Table = kernels::Linearise<double>;
  std::vector<double> values(Table::table_size);
  for (int i = 0; i < Table::table_size; ++i) {
    values[i] = linear_attenuation(retrieval.hardening, static_cast<double>(i) / Table::steps_per_unit - 1);
  }
  return upload(backend, from_doubles(values, {Table::table_size, 1}, retrieval.precision));
}

/// Each pixel's share of the positions [first, first + count) of a line that goes on by `border`.
Image upload_shares(Backend& backend, int size, int first, int count, Border border) {
  std::vector<double> shares(size);
  int total = 0;
  for (int i = first; i < first + count; ++i) {
    const int from = kernels::source_index(border, i, size);
    if (from < 0) continue;
    ++shares[from];
    ++total;
  }
  for (double& share : shares) share /= total;
  return upload_table(backend, shares);
}

bool divides_by_mean(const Retrieval& retrieval) {
  return retrieval.method == Method::ctf && retrieval.ctf.divide_by_mean;
}

}  // namespace

RetrievalPlan::RetrievalPlan(Backend& backend, Retrieval description, const std::vector<Scan>& scans)
    : retrieval(std::move(description)) {
  const Extent frame = common_extent(scans, retrieval);
  validate(retrieval, frame);
  const Extent grid = padded_size(retrieval, frame);
  const std::size_t least_bytes = Image::bytes_for(grid, real_type(retrieval.precision), 2);
  if (least_bytes > backend.available_bytes()) {
    throw MemoryError("a padded frame of ", to_text(grid), " needs ",
                      format_bytes(static_cast<double>(least_bytes)), ", more than is free on the ",
                      backend.description());
  }
  window = retrieval.region.value_or(Region{{}, frame});
  for (const Scan& scan : scans) flat_fields.emplace_back(backend, scan, retrieval);
  filter = {.frame = frame,
            .padding = {grid, centred(frame, grid), retrieval.padding, retrieval.padding_value},
            .window = window,
            .response = frequency_response(backend, retrieval, grid),
            .precision = retrieval.precision};
  if (!retrieval.hardening.empty()) hardening_table = tabulate_hardening(backend, retrieval);
  alignment = alignment_weights(backend, retrieval, frame);
}

RetrievalPlan::RetrievalPlan(Backend& backend, const Retrieval& description, Extent frame)
    : RetrievalPlan(backend, description,
                    std::vector<Scan>(description.geometries.size(), {std::make_shared<Blank>(frame)})) {}

Retriever::Retriever(Backend& queue, const RetrievalPlan& plan, int batch)
    : queue_(&queue),
      plan_(&plan),
      precision_(plan.retrieval.precision),
      last_tally_(queue),
      earlier_tally_(queue) {
  const Retrieval& retrieval = plan.retrieval;
  const bool ctf = retrieval.method == Method::ctf;
  const bool transmission = retrieval.output_quantity() == Quantity::transmission;
  linearises_ =
      !plan.hardening_table.empty() || (ctf && transmission) || retrieval.method == Method::nonlinear;
  conversion_ = {ctf ? Kind::contrast : Kind::attenuation, linearises_ ? 1 : output_scale(retrieval)};
  if (transmission && !linearises_) conversion_.kind = Kind::transmission;

  prepare_corrections();
  FilterSpec spec = plan.filter;
  spec.conversion = conversion_;
  spec.batch = corrected_.empty() && blended_calibration_.empty() && !retrieval.unsharp ? batch : 1;
  if (retrieval.unsharp) {
    spec.window = {{}, spec.frame};
    spec.conversion = {Kind::contrast, 1};
    const double sigma = retrieval.unsharp->sigma_px;
    const DecimationAxis blur{1, 0, sigma, static_cast<int>(std::ceil(4 * sigma))};
    unsharp_blur_.emplace(queue, DecimationSpec{spec.frame, spec.frame, blur, blur, Reduction::mean,
                                                Border::symmetric, precision_});
    sharp_and_blurred_ = queue.allocate(spec.frame, real_type(precision_), 2);
  }
  if (retrieval.method == Method::nonlinear) {
    spec.window = {{}, spec.frame};
    refiner_ = std::make_unique<Refiner>(queue, retrieval, spec.frame);
    estimate_ = queue.allocate(spec.frame, real_type(precision_), 1);
  }
  filter_ = prepare(queue, spec);
}

void Retriever::prepare_corrections() {
  const Retrieval& retrieval = plan_->retrieval;
  const Corrections& corrections = retrieval.corrections;
  const Extent frame = plan_->filter.frame;
  const PixelType real = real_type(precision_);
  if (std::ranges::any_of(plan_->flat_fields, &FlatField::varies)) {
    blended_calibration_ = queue_->allocate(frame, complex_type(precision_), 1);
  }
  if (corrections.zinger_threshold) with_zingers_ = queue_->allocate(frame, real, 1);
  const auto mean_over = [&](Region area, Border border) {
    column_sums_ = queue_->allocate({frame.width + 1, 1}, real, 1);
    return MeanWeights{upload_shares(*queue_, frame.width, area.origin.x, area.extent.width, border),
                       upload_shares(*queue_, frame.height, area.origin.y, area.extent.height, border)};
  };
  if (corrections.empty_beam) empty_beam_ = mean_over(*corrections.empty_beam, Border::edge);
  if (divides_by_mean(retrieval)) {
    const kernels::Padding& padding = plan_->filter.padding;
    padded_grid_ = mean_over({{-padding.origin.x, -padding.origin.y}, padding.grid}, padding.border);
  }
  if (plan_->inputs() > 1) {
    registration_.emplace(*queue_, retrieval, frame, plan_->alignment);
    registered_ = queue_->allocate(frame, real, plan_->inputs());
  }
  if (registration_ || !with_zingers_.empty() || !column_sums_.empty() ||
      retrieval.method == Method::nonlinear) {
    corrected_ = queue_->allocate(frame, real, plan_->inputs());
  }
}

void Retriever::run(const std::vector<Image>& frames, int first, const Image& out) {
  if (std::ssize(frames) != plan_->inputs())
    throw InputError("expected frames from ", counted(plan_->inputs(), "distance"));
  for (const Image& input : frames) input.require(queue_->memory(), plan_->filter.frame, input.type());
  out.require(queue_->memory(), plan_->window.extent, real_type(precision_));
  const auto calibration = [&](int input, int index) {
    return plan_->flat_fields[input].calibration(*queue_, first + index, blended_calibration_);
  };
  if (corrected_.empty() && blended_calibration_.empty() && !unsharp_blur_)
    return filter(frames[0], calibration(0, 0), out);
  for (int index = 0; index < out.frames(); ++index) {
    if (corrected_.empty()) {
      filter(frames[0].frame(index), calibration(0, index), out.frame(index));
      continue;
    }
    for (int input = 0; input < plan_->inputs(); ++input) {
      correct(frames[input].frame(index), calibration(input, index), corrected_.frame(input));
    }
    if (registration_) registration_->run(corrected_, registered_);
    filter(registration_ ? registered_ : corrected_, {}, out.frame(index));
  }
}

void Retriever::run_from_host(const std::vector<Image>& frames, int first, const Image& out) {
  const auto resident = [&](const Image& host, Image& buffer) {
    if (queue_->memory() == Memory::host) return host;
    if (buffer.extent() != host.extent() || buffer.type() != host.type())
      buffer = queue_->allocate(host.extent(), host.type(), 1);
    return buffer;
  };
  uploaded_.resize(frames.size());
  for (int index = 0; index < out.frames(); ++index) {
    std::vector<Image> inputs(frames.size());
    for (std::size_t input = 0; input < frames.size(); ++input) {
      inputs[input] = resident(frames[input].frame(index), uploaded_[input]);
      queue_->copy(frames[input].frame(index), inputs[input]);
    }
    const Image result = resident(out.frame(index), result_);
    run(inputs, first + index, result);
    queue_->copy(result, out.frame(index));
  }
  queue_->wait();
}

void Retriever::correct(const Image& raw, const Image& calibration, const Image& corrected) {
  const Extent frame = raw.extent();
  with_real(precision_, [&]<class Real>(Real) {
    const Image& target = with_zingers_.empty() ? corrected : with_zingers_;
    queue_->launch(kernels::Correct<Real>{as_radiographs<Real>(raw, calibration, earlier_tally_.get()),
                                          {frame, {}},
                                          0,
                                          target.data<Real>()},
                   frame);
    if (const auto threshold = plan_->retrieval.corrections.zinger_threshold) {
      queue_->launch(kernels::RemoveZingers<Real>{target.data<Real>(), corrected.data<Real>(), frame,
                                                  static_cast<Real>(*threshold), earlier_tally_.get()},
                     frame);
    }
  });
  for (const MeanWeights* weights : {&empty_beam_, &padded_grid_}) {
    if (!weights->along_x.empty()) divide_by_mean(corrected, *weights);
  }
}

void Retriever::divide_by_mean(const Image& frame, const MeanWeights& weights) {
  with_real(precision_, [&]<class Real>(Real) {
    Real* sums = column_sums_.data<Real>();
    Real* mean = sums + frame.width();
    queue_->launch(
        kernels::SumColumns<Real>{frame.data<Real>(), frame.extent(), weights.along_y.data<double>(), sums},
        {frame.width(), 1});
    queue_->launch(kernels::SumColumns<Real>{sums, {1, frame.width()}, weights.along_x.data<double>(), mean},
                   {1, 1});
    queue_->launch(kernels::Normalise<Real>{frame.data<Real>(), frame.extent(), mean}, frame.extent());
  });
}

void Retriever::filter(const Image& frames, const Image& calibration, const Image& out) {
  const DeviceTally& conversion_tally = linearises_ ? earlier_tally_ : last_tally_;
  if (unsharp_blur_) {
    filter_->run(frames, calibration, sharp_and_blurred_.frame(0), earlier_tally_);
    sharpen_into(out, conversion_tally);
  } else if (refiner_) {
    refine_into(frames, out);
  } else {
    filter_->run(frames, calibration, out, conversion_tally);
  }
  if (!linearises_) return;
  with_real(precision_, [&]<class Real>(Real) {
    const Retrieval& retrieval = plan_->retrieval;
    queue_->launch(
        kernels::Linearise<Real>{out.data<Real>(), out.extent(), plan_->hardening_table.data<Real>(),
                                 static_cast<Real>(output_scale(retrieval)),
                                 retrieval.output_quantity() == Quantity::transmission, last_tally_.get()},
        out.extent(), out.frames());
  });
}

void Retriever::sharpen_into(const Image& out, const DeviceTally& tally) {
  const Image sharp = sharp_and_blurred_.frame(0);
  const Image blurred = sharp_and_blurred_.frame(1);
  unsharp_blur_->run(sharp, blurred);
  const Unsharp& mask = *plan_->retrieval.unsharp;
  const double strength = mask.coefficient / (mask.form == Unsharp::Form::imagej ? 1 - mask.coefficient : 1);
  with_real(precision_, [&]<class Real>(Real) {
    queue_->launch(kernels::Sharpen<Real>{sharp.data<Real>(), blurred.data<Real>(), sharp.extent(),
                                          static_cast<Real>(strength)},
                   sharp.extent());
    queue_->launch(kernels::Finish<Real>{sharp.data<Real>(), sharp.extent(), plan_->window, conversion_,
                                         out.data<Real>(), tally.get()},
                   out.extent());
  });
}

void Retriever::refine_into(const Image& corrected, const Image& out) {
  filter_->run(corrected, {}, estimate_, earlier_tally_);
  if (!refiner_->run(corrected, estimate_)) ++unrefined_;
  with_real(precision_, [&]<class Real>(Real) {
    queue_->launch(kernels::Paste<Real>{estimate_.data<Real>(),
                                        estimate_.extent(),
                                        plan_->window.origin,
                                        out.data<Real>(),
                                        out.extent(),
                                        {},
                                        1,
                                        false},
                   out.extent());
  });
}

kernels::Tally Retriever::tally() const {
  kernels::Tally total = last_tally_.read();
  total.include_counts(earlier_tally_.read());
  total.unrefined = unrefined_;
  return total;
}

}  // namespace phaseline
