#include "physics/correction/corrector.hpp"

#include "core/fourier/fourier_kernels.hpp"
#include "physics/correction/correction_kernels.hpp"

namespace phaseline {
namespace {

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

}  // namespace

Corrector::Corrector(Backend& queue, CorrectorSpec spec) : queue_(&queue), spec_(std::move(spec)) {
  const auto allocate = [&](int frames) {
    return queue.allocate(spec_.frame, real_type(spec_.precision), frames);
  };
  const int inputs = static_cast<int>(spec_.geometries.size());
  if (std::ranges::any_of(spec_.flat_fields, &FlatField::varies))
    blended_calibration_ = queue.allocate(spec_.frame, complex_type(spec_.precision), 1);
  if (spec_.corrections.zinger_threshold) with_zingers_ = allocate(1);
  if (const auto area = spec_.corrections.empty_beam; area && !spec_.needs.levels_itself)
    add_mean_over(*area, Border::edge);
  if (const auto padding = spec_.needs.unit_mean)
    add_mean_over({{-padding->origin.x, -padding->origin.y}, padding->grid}, padding->border);
  if (std::ranges::any_of(spec_.flat_fields, &FlatField::components)) {
    to_cells_ = FlatComponents::binner(queue, spec_.frame, spec_.precision);
    cells_ = queue.allocate(FlatComponents::cells_of(spec_.frame), real_type(spec_.precision), 1);
  }
  const auto [least, most] = std::ranges::minmax(spec_.geometries, {}, &Geometry::magnification);
  if (least.magnification() != most.magnification() || !spec_.needs.alignment.gains.empty() ||
      !spec_.shifts.empty()) {
    registration_.emplace(queue, spec_.geometries, spec_.frame, spec_.precision, spec_.needs.alignment);
    unregistered_ = allocate(inputs);
  }
  const bool may_lie_apart = spec_.needs.takes_inputs_apart && !registration_ && blended_calibration_.empty();
  const bool gathers = spec_.group > 1 || (inputs > 1 && !may_lie_apart);
  if (spec_.needs.whole_frames || gathers || !with_zingers_.empty() || !means_.empty() || to_cells_) {
    corrected_ = allocate(inputs * spec_.group);
    tally_.emplace(queue);
  }
}

void Corrector::add_mean_over(Region area, Border border) {
  const Extent frame = spec_.frame;
  column_sums_ = queue_->allocate({frame.width, 1}, real_type(spec_.precision), 1);
  mean_ = queue_->allocate({1, 1}, real_type(spec_.precision), 1);
  means_.push_back({upload_shares(*queue_, frame.width, area.origin.x, area.extent.width, border),
                    upload_shares(*queue_, frame.height, area.origin.y, area.extent.height, border)});
}

Corrected Corrector::run(const std::vector<Image>& frames, int first) {
  const int inputs = static_cast<int>(frames.size());
  if (corrected_.empty()) {
    std::vector<RawFrames> raw(inputs);
    for (int input = 0; input < inputs; ++input)
      raw[input] = {frames[input],
                    spec_.flat_fields[input].calibration(*queue_, first, blended_calibration_)};
    if (inputs == 1) return {raw[0].frames, raw[0].calibration, first};
    return {.first = first, .apart = std::move(raw)};
  }
  Corrected result{.frames = corrected_, .first = first, .unregistered = unregistered_};
  for (int moment = 0; moment < spec_.group; ++moment) {
    const Image out = corrected_.slice(moment * inputs, inputs);
    for (int input = 0; input < inputs; ++input) {
      correct(frames[input].frame(moment), spec_.flat_fields[input], first + moment,
              (registration_ ? unregistered_ : out).frame(input));
    }
    if (!spec_.shifts.empty()) {
      result.shifts = spec_.shifts.at(first + moment);
      registration_->run(unregistered_, out, result.shifts);
    } else if (!spec_.needs.alignment.gains.empty()) {
      result.shifts = registration_->run(unregistered_, out);
    } else if (registration_) {
      registration_->run(unregistered_, out, std::vector<Shift>(inputs));
    }
  }
  return result;
}

void Corrector::correct(const Image& raw, const FlatField& flat_field, int projection,
                        const Image& corrected) {
  const Image calibration = flat_field.calibration(*queue_, projection, blended_calibration_);
  const Extent frame = raw.extent();
  const Image& target = with_zingers_.empty() ? corrected : with_zingers_;
  with_real(spec_.precision, [&]<class Real>(Real) {
    const auto frames = as_radiographs<Real>(raw, calibration, tally_->get());
    queue_->launch(kernels::Correct<Real>{frames, {frame, {}}, 0, target.data<Real>()}, frame);
  });
  if (const auto threshold = spec_.corrections.zinger_threshold)
    queue_->launch<kernels::RemoveZingers>(corrected, target, *threshold, tally_->get());
  if (const FlatComponents* components = flat_field.components()) {
    to_cells_->run(corrected, cells_);
    components->remove(*queue_, corrected, to_doubles(download(*queue_, cells_)));
  }
  for (const MeanWeights& weights : means_) {
    queue_->launch<kernels::SumColumns>(column_sums_, corrected, weights.along_y.data<double>());
    queue_->launch<kernels::SumColumns>(mean_, column_sums_.reshaped({1, frame.width}),
                                        weights.along_x.data<double>());
    queue_->launch<kernels::Normalise>(corrected, mean_);
  }
}

}  // namespace phaseline
