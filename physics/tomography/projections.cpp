#include "physics/tomography/projections.hpp"

#include "physics/retrieval/band.hpp"
#include "physics/tomography/slice_kernels.hpp"
#include "physics/tomography/stripes.hpp"

namespace phaseline {
namespace {

/// With this many frames, the noise of a stripe's estimate is far below that of a slice.
constexpr int frames_for_stripes = 360;

/// One frame's place in sinograms, as a plane whose rows are theirs.
kernels::Planes<float> across_sinograms(const RowStack& sinograms, int frame) {
  const kernels::Planes<float> planes = sinograms.from(frame);
  return {planes.data, planes.plane_pitch, 0};
}

}  // namespace

Projections::Projections(Backend& backend, Retrieval retrieval, std::vector<Scan> scans,
                         const Tomography& tomography)
    : backend_(&backend),
      retrieval_(std::move(retrieval)),
      scans_(std::move(scans)),
      tomography_(&tomography),
      region_(retrieval_.region.value_or(Region{{}, scans_[0].projections->format().extent})),
      levels_(tomography.angles_deg.size()) {}

Projections::Band& Projections::band_of(Rows stored) {
  if (band_ && band_->rows == stored) return *band_;
  band_.reset();
  Retrieval retrieval = retrieval_;
  std::vector<Scan> scans = scans_;
  retrieval.region = {{region_.origin.x, region_.origin.y + stored.first},
                      {region_.extent.width, stored.count}};
  narrow_to_band(retrieval, scans);
  std::vector<SharedSource> sources(scans.size());
  std::ranges::transform(scans, sources.begin(), &Scan::projections);
  return band_.emplace(Band{stored, sources, RetrievalPlan(*backend_, retrieval, scans)});
}

void Projections::for_attenuations(const Band& band, int input, Region window, const std::vector<int>& frames,
                                   const ImageConsumer& take, const RunOptions& options) {
  const RetrievalPlan plan = attenuation_plan(band, input, window);
  std::vector<int> places(band.sources[input]->frames() / plan.group, -1);
  for (int place = 0; place < std::ssize(frames); ++place) places[frames[place]] = place;
  const auto is_wanted = [&](int frame) { return places[frame] >= 0; };
  const auto consume = [&](Backend& queue, int frame, const Image& image) {
    take(queue, places[frame], image);
  };
  PartOfProgress none(options.observer);
  retrieve(*backend_, plan, {band.sources[input]}, is_wanted, consume, {&none});
}

RetrievalPlan Projections::attenuation_plan(const Band& band, int input, Region window) const {
  const Retrieval& own = band.plan.retrieval;
  if (is_differential(own.method)) {
    Retrieval dimming = own;
    dimming.quantity = Quantity::attenuation;
    dimming.region = window;
    return {*backend_, dimming, scans_};
  }
  Retrieval plain{.method = Method::none,
                  .energy = own.energy,
                  .geometries = {own.geometries[input]},
                  .pixel_size = own.pixel_size,
                  .delta_beta = 1,
                  .quantity = Quantity::attenuation,
                  .padding = Border::periodic,
                  .region = window,
                  .corrections = own.corrections,
                  .precision = own.precision};
  // These are part of the flat field.
  plain.corrections.mask = {};
  plain.corrections.flat_components = 0;
  RetrievalPlan plan(*backend_, plain, band.plan.filter.frame);
  plan.flat_fields = {band.plan.flat_fields[input]};
  return plan;
}

RowStack Projections::bands(const std::vector<int>& frames, int count, const RunOptions& options) {
  const Band& band = band_of({0, region_.extent.height});
  RowStack sinograms(*backend_, {region_.extent.width, static_cast<int>(frames.size())}, count);
  const auto take = [&](Backend& queue, int place, const Image& frame) {
    with_real(retrieval_.precision, [&]<class Real>(Real) {
      queue.launch(kernels::AverageBands<Real>{frame, across_sinograms(sinograms, place), count,
                                               tomography_->flipped_left_right},
                   {sinograms.storage().width(), count});
    });
  };
  for_attenuations(band, retrieval_.reference_input(), band.plan.window, frames, take, options);
  return sinograms;
}

void Projections::remove_stripes(double axis, double slope) { stripes_axis_ = {axis, slope}; }

void Projections::calibrate_stripes(Band& band, int input, const std::vector<int>& frames,
                                    const RunOptions& options) {
  const Extent frame = band.plan.filter.frame;
  const double middle_column = (frame.width - 1) / 2.0;
  const double middle_row = band.plan.window.origin.y - band.rows.first + (region_.extent.height - 1) / 2.0;
  const double zoom = retrieval_.geometries[input].magnification() /
                      retrieval_.geometries[retrieval_.reference_input()].magnification();
  const double axis = middle_column + zoom * (region_.origin.x + (*stripes_axis_)[0] - middle_column);

  const Extent sinogram{frame.width, static_cast<int>(frames.size())};
  const std::size_t room =
      std::min(tomography_->memory_bytes.value_or(SIZE_MAX), backend_->available_bytes() / 3);
  const auto most_rows =
      static_cast<int>(std::clamp<std::size_t>(room / RowStack::bytes_for(sinogram, 1), 1, frame.height));
  const Image gains(frame, PixelType::float32);
  for (int top = 0; top < frame.height; top += most_rows) {
    const RowStack sinograms(*backend_, sinogram, std::min(most_rows, frame.height - top));
    const auto take = [&](Backend& queue, int place, const Image& rows) {
      with_real(retrieval_.precision, [&]<class Real>(Real) {
        queue.launch(kernels::TakeRows<Real>{rows, across_sinograms(sinograms, place)},
                     {sinograms.storage().width(), sinograms.planes()});
      });
    };
    for_attenuations(band, input, {{0, top}, {frame.width, sinograms.planes()}}, frames, take, options);
    const auto axis_of = [&](int row) { return axis + (*stripes_axis_)[1] * (top + row - middle_row); };
    const Image part = stripe_gains(*backend_, sinograms, axis_of);
    std::ranges::copy(part.pixels<float>(), gains.row<float>(top));
  }
  band.plan.flat_fields[input].amend(*backend_, upload(*backend_, gains), retrieval_.precision);
}

const RowStack& Projections::load(const ScanGeometry& geometry, Rows rows, int first, int count,
                                  const RunOptions& options) {
  if (loaded_part_ == std::tuple(rows, first, count)) return loaded_;
  release();
  const auto [width, height] = region_.extent;
  const Rows stored =
      tomography_->flipped_up_down ? Rows{height - 1 - rows.first, rows.count, -rows.step} : rows;
  const double turn = tomography_->axis_tilt.value();
  // A turned row climbs, and the interpolation takes two more.
  const int margin =
      turn == 0 ? 0 : static_cast<int>(std::abs(turn) * (width / geometry.row_pitch + height) / 2) + 3;
  const int top = std::max(std::min(stored.first, stored.last()) - margin, 0);
  const int bottom = std::min(std::max(stored.first, stored.last()) + margin + 1, height);
  Band& band = band_of({top, bottom - top});
  if (stripes_axis_ && band.has_stripes) {
    timed(options.timings, "stripes", [&] {
      const std::vector<int> frames = spread_by_angle(geometry.angles, frames_for_stripes);
      for (int input = 0; input < band.plan.inputs(); ++input)
        calibrate_stripes(band, input, frames, options);
    });
    band.has_stripes = false;
  }

  loaded_ = RowStack(*backend_, {width, rows.count}, count);
  const auto take = [&](Backend& queue, int index, const Image& frame) {
    with_real(retrieval_.precision, [&]<class Real>(Real) {
      const kernels::TakeRows<Real> kernel{
          .frame = frame,
          .out = loaded_.from(0, index - first),
          .is_mirrored = tomography_->flipped_left_right,
          .first_row = stored.first - top,
          .row_step = stored.step,
          .turn_sine = static_cast<float>(std::sin(turn)),
          .turn_row = static_cast<float>((region_.extent.height - 1) / 2.0 - top),
          .row_pitch = static_cast<float>(geometry.row_pitch),
          .divergence = static_cast<float>(geometry.divergence),
          .beam_x = static_cast<float>(geometry.beam_column),
          .beam_y = static_cast<float>(geometry.beam_row - rows.first)};
      queue.launch(kernel, loaded_.storage().extent());
    });
  };
  const auto is_wanted = [&](int index) { return index >= first && index < first + count; };
  RetrievalReport report = retrieve(*backend_, band.plan, band.sources, is_wanted, take, options);
  report_.tally.include(report.tally);
  report_.fused = report.fused;
  report_.flat_components = report.flat_components;
  // Each slab retrieves the same frames again.
  std::erase_if(report_.frames, [&](const FrameReport& earlier) { return is_wanted(earlier.frame); });
  std::ranges::move(report.frames, std::back_inserter(report_.frames));
  report_.odd_frames.blank.merge(report.odd_frames.blank);
  report_.odd_frames.saturated.merge(report.odd_frames.saturated);

  note_levels(first);
  loaded_part_ = {rows, first, count};
  return loaded_;
}

void Projections::note_levels(int first) {
  const int count = loaded_.planes();
  const int rows = loaded_.extent().height;
  const Image measured = upload_table(*backend_, std::vector<kernels::Levels>(count));
  backend_->launch(
      kernels::MeasureLevels{loaded_.from<const float>(), loaded_.extent(), measured.data<kernels::Levels>()},
      {count, 1});
  const Image on_host = download(*backend_, measured);
  const double scale = is_differential(retrieval_.method) ? 1 : output_scale(retrieval_);
  for (int plane = 0; plane < count; ++plane) {
    const auto [left, right, between] = on_host.data<kernels::Levels>()[plane];
    FrameLevels& mean = levels_[first + plane];
    const double share = static_cast<double>(rows) / (mean.rows + rows);
    mean = {std::lerp(mean.left, left / scale, share), std::lerp(mean.right, right / scale, share),
            std::lerp(mean.between, between / scale, share), mean.rows + rows};
  }
}

void Projections::release() {
  loaded_ = {};
  loaded_part_ = {};
}

}  // namespace phaseline
