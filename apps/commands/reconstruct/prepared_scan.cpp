#include "apps/commands/reconstruct/reconstruct.hpp"
#include "apps/jobs/cuts.hpp"

namespace phaseline::app {
namespace {

void require_raw_scan(const RetrievalData& data) {
  const Words finished{"thickness",    "attenuation",  "phase",      "mu",
                       "delta",        "fraction",     "scattering", "differential-phase",
                       "refraction-x", "refraction-y", "visibility", "dark-field"};
  require(std::ranges::count(finished, data.quantity) == 0, "the input holds ", data.quantity,
          ", and reconstruct takes radiographs, which it retrieves on the way; give it the raw scan");
  const FrameSource& frames = *data.scans[0].projections;
  require(frames.frames() > 1, "there is one frame of ", frames.format().extent,
          "; a scan has a frame for each angle, so a sinogram must be a stack of frames of one row");
  require(!data.angles_deg.empty(),
          "the input has no angles; give --angles 180deg for an even scan, or a text file of degrees");
}

/// To three digits of its span, and outwards.
kernels::Range rounded_outwards(double low, double high) {
  if (!(high > low)) return {static_cast<float>(low), static_cast<float>(low + 1)};
  const double unit = std::pow(10, std::floor(std::log10(high - low)) - 2);
  return {static_cast<float>(std::floor(low / unit) * unit),
          static_cast<float>(std::ceil(high / unit) * unit)};
}

}  // namespace

PreparedScan::PreparedScan(RetrievalRequest request, const Node& arguments, Job& job) {
  request.amend = [&arguments](const Field& experiment) {
    const Field section = experiment["reconstruction"];
    for (const Node& argument : arguments.children) section.node().put(argument);
    if (!section["tilt"] && experiment["scan"]["tilt"]) section.node().put(experiment["scan"]["tilt"].node());
    experiment["retrieval"]["quantity"].set(name_of(projected(read_slice_quantity(section))));
  };
  request.dispensable.insert(Fact::phase_scale);  // It cancels in delta.
  job.timed("open inputs", [&] { data_ = gather(request, job.overrides, job.precision, job.threads); });
  require_raw_scan(data_);
  const Retrieval& retrieval = data_.settings.retrieval;
  validate(retrieval, data_.scans[0].projections->format().extent);
  padded_ = padded_size(retrieval, data_.scans[0].projections->format().extent);
  const Region window = data_.window();
  const int frames = data_.first_frame + data_.frame_step * data_.scans[0].projections->frames();
  settings_ = read_tomography(Field(data_.document)["reconstruction"], window.extent, frames,
                              data_.settings.spectrum);
  settle_frames(job);
  settle_quantity();
  job.warn(data_.all_warnings());
  settle_cone(job);

  Tomography& tomography = settings_.tomography;
  data_.orient(tomography);
  if (is_series()) {
    const Rows rows = tomography.rows.value_or(Rows{0, window.extent.height});
    tomography.rows = Rows{rows.at(rows.count / 2), 1};
    tomography.expected_axis_px = settings_.axis_series[settings_.axis_series.size() / 2];
  }
  const int ranks_here = std::ranges::max(job.team.gather(job.team.local_rank)) + 1;
  tomography.memory_bytes = settings_.memory_gb ? static_cast<std::size_t>(*settings_.memory_gb * 1e9)
                                                : slab_memory(job.backend()) / ranks_here;

  reconstructor_ =
      std::make_unique<Reconstructor>(job.backend(), retrieval, tomography, data_.scans, job.run);
  tomography = reconstructor_->tomography();
  job.warn(advice_on(reconstructor_->geometry()));
  job.warn(advice_on_axis());
  if (settings_.storage.type != PixelType::float32 &&
      settings_.storage.range.low > settings_.storage.range.high)
    settle_range(job);
}

void PreparedScan::settle_frames(const Job& job) {
  frame_numbers_ = data_.leave_out(settings_.skipped);
  for (double& angle : data_.angles_deg) angle *= settings_.reverses_angles ? -1 : 1;
  if (data_.history.was_retrieved && data_.settings.retrieval.method != Method::none)
    job.warn("these frames have been through a retrieval, and a second one blurs them; give --method none");
}

void PreparedScan::settle_quantity() {
  if (data_.settings.knows(Fact::pixel_size)) return;
  SliceQuantity& quantity = settings_.tomography.quantity;
  require(quantity == SliceQuantity::mu, "the pixel size is not known, and --quantity ",
          slice_name_of(quantity), " needs it; give --pixel-size 1.6um");
  quantity = SliceQuantity::mu_per_pixel;
}

void PreparedScan::settle_cone(const Job& job) {
  Geometry& geometry = data_.settings.retrieval.geometries[0];
  if (data_.history.was_cone && !geometry.source_distance) {
    job.warn(
        "these frames were retrieved from a cone, and no longer state its geometry, so the beam is taken for "
        "parallel; reconstruct the raw scan instead");
  }
  if (settings_.tomography.beam_centre_px && !geometry.source_distance)
    job.warn("--beam-center has no effect, since the beam is parallel; a cone needs --source-distance");
  const bool has_pixel = data_.settings.knows(Fact::pixel_size);
  if (!data_.settings.unused_source_distance && (has_pixel || !geometry.source_distance)) return;
  const std::string lack =
      concat("a cone also needs ", has_pixel ? "--distance, from the axis to the detector" : "--pixel-size");
  if (const Field given = Field(data_.document)["retrieval"]["source_distance"]) given.fail(lack);
  job.warn("the input gives a source distance, but ", lack, "; the beam is taken for parallel");
  geometry.source_distance.reset();
}

/// The range must be known before the first slice is stored, and be the same for every rank and run.
void PreparedScan::settle_range(const Job& job) {
  constexpr int most_probes = 128;
  const int stride = kernels::divide_up(rows().count, most_probes);
  const Rows probes{rows().first, kernels::divide_up(rows().count, stride), rows().step * stride};
  CallingSink nowhere([](int /*index*/, const Image& /*slice*/) {});
  PartOfProgress silent(job.run.observer);
  const kernels::Range range =
      reconstructor_->run(probes, *settings_.tomography.axis_px, nowhere, {}, {&silent}).tally.range();
  const double spare = stride > 1 || is_series() ? 0.1 * (range.high - range.low) : 0;
  settings_.storage.range = rounded_outwards(range.low - spare, range.high + spare);
}

FrameFormat PreparedScan::format() const {
  return {{*settings_.tomography.size, *settings_.tomography.size}, settings_.storage.type};
}

io::Description PreparedScan::description() const {
  const SliceQuantity quantity = settings_.tomography.quantity;
  io::Description slices = description_of(data_, padded_, {slice_name_of(quantity), slice_unit_of(quantity)});
  const std::optional<Lengths> pixel = slices.acquisition.pixel_size;
  slices.acquisition = {.energy = slices.acquisition.energy};
  std::ranges::copy(settings_.record(), std::back_inserter(slices.parameters));
  if (!pixel) return slices;
  const Length height = pixel->y * static_cast<double>(rows().step);
  slices.acquisition.pixel_size = {pixel->x, pixel->x};
  if (!is_series()) slices.acquisition.slice_spacing = height;
  slices.parameters.emplace_back(
      "voxel_size", join({to_text(pixel->x, 12), to_text(pixel->x, 12), to_text(height, 12)}, ","));
  return slices;
}

std::vector<float> PreparedScan::values_of(const Image& slice, Region part) const {
  std::vector<float> values = values_in(slice, part);
  if (slice.type() == PixelType::float32) return values;
  const auto [low, high] = settings_.storage.range;
  const float levels = slice.type() == PixelType::uint8 ? UINT8_MAX : UINT16_MAX;
  for (float& value : values) value = std::lerp(low, high, value / levels);
  return values;
}

ReconstructionReport PreparedScan::run(FrameSink& sink, const RunOptions& options) {
  if (!is_series()) return reconstructor_->run(sink, settings_.storage, options);
  ReconstructionReport all;
  for (int index = 0; index < slices(); ++index) {
    if (sink.has(index)) continue;
    CallingSink one([&](int /*first*/, const Image& slice) { sink.write(index, slice); });
    PartOfProgress progress(options.observer, index, index + 1, slices());
    const ReconstructionReport report = reconstructor_->run(rows(), settings_.axis_series[index], one,
                                                            settings_.storage, {&progress, options.timings});
    all.tally.include(report.tally);
    all = {all.tally,           all.slices_made + 1, report.retrieval,
           report.is_truncated, report.lost_frames,  report.dense_share};
  }
  return all;
}

}  // namespace phaseline::app
