#include "apps/commands/simulate/simulate.hpp"

#include "apps/settings/experiment_file.hpp"
#include "core/io/preview.hpp"
#include "physics/simulation/slicer.hpp"
#include "physics/tomography/geometry.hpp"

namespace phaseline::app {
namespace {

/// A folder of frames, and how their names begin.
struct Series {
  const char* folder;
  const char* prefix;
};

constexpr Series dark_series{"darks", "dark"};
constexpr Series flat_series{"flats", "flat"};
constexpr Series projection_series{"projections", "projection"};
/// It has a subfolder for each material.
constexpr Series truth_series{"truth", "thickness"};
constexpr Series phase_series{"phase", "phase"};
constexpr Series attenuation_series{"attenuation", "attenuation"};
constexpr std::array refraction_series{Series{"refraction-x", "refraction-x"},
                                       Series{"refraction-y", "refraction-y"}};
constexpr Series visibility_series{"visibility", "visibility"};
constexpr Series fine_series{"fine", "intensity"};
constexpr Series wave_series{"wavefield", "wave"};
constexpr std::array slice_series{Series{"slices/delta", "delta"}, Series{"slices/beta", "beta"}};
constexpr std::array volume_series{Series{"volume/delta", "delta"}, Series{"volume/mu", "mu"}};

int frames_in(const ScanPlan& scan) { return scan.darks + scan.flats + scan.projections; }

/// A folder's name for each of the sample's materials, all different even where case is ignored.
Words truth_names(const SimulationPlan& plan) {
  Words names;
  for (int layer = 0; layer < plan.truth_layers; ++layer) {
    std::string name = plan.experiment.materials[plan.layer_materials[layer]].name.substr(0, 100);
    const auto unsafe = [](unsigned char c) {
      return std::isalnum(c) == 0 && c < 0x80 && c != '-' && c != '+' && c != '.';
    };
    std::ranges::replace_if(name, unsafe, '_');
    if (name.empty() || name[0] == '.') name = concat("_", name);
    while (std::ranges::count(names, lowercase(name), lowercase) > 0) name += "_";
    names.push_back(name);
  }
  return names;
}

/// Whole counts that fit are stored as a camera would store them.
PixelType stored_type(const Experiment& experiment) {
  const kernels::Readout readout = experiment.detector.readout(experiment.counts());
  return readout.noisy && readout.largest <= 65535 ? PixelType::uint16
                                                   : real_type(experiment.numerics.precision);
}

Image as_uint16(const Image& counts) {
  Image narrow(counts.extent(), PixelType::uint16);
  with_real(precision_for(counts.type()), [&]<class Real>(Real) {
    std::ranges::transform(counts.pixels<Real>(), narrow.data<std::uint16_t>(),
                           [](Real value) { return static_cast<std::uint16_t>(value); });
  });
  return narrow;
}

/// The side of the slices that `reconstruct` makes of this scan.
int field_of_view(const Experiment& experiment) {
  const Extent detector = experiment.detector.extent;
  ScanGeometry geometry{
      .detector = detector,
      .axis = (detector.width - 1) / 2.0 + in(experiment.scan.axis_x, experiment.sample_pixel_size().x)};
  for (int i = 0; i < experiment.scan.projections; i += experiment.scan.steps())
    geometry.angles.push_back(experiment.scan.angle(i).value());
  return geometry.axis > 0 && geometry.axis < detector.width ? geometry.field_of_view() : detector.width;
}

/// From δ and β with rows along z, to δ and μ in 1/cm as a reconstruction has them, with rows against z.
void turn_into_volume(const Image& slice, Energy energy) {
  const double mu_per_beta = attenuation_coefficient(1, energy) * units::cm;
  with_real(precision_for(slice.type()), [&]<class Real>(Real) {
    for (const Image& part : {slice.frame(0), slice.frame(1)}) {
      for (int y = 0; y < part.height() / 2; ++y)
        std::swap_ranges(part.row<Real>(y), part.row<Real>(y + 1), part.row<Real>(part.height() - 1 - y));
    }
    const Image beta = slice.frame(1);
    for (Real& value : beta.pixels<Real>()) value *= mu_per_beta;
  });
}

/// Of the thickness of each material.
std::vector<double> weighted_sum(const SimulatedFrame& frame, const std::vector<double>& weights) {
  std::vector<double> sum(frame.image.size());
  for (int layer = 0; layer < frame.truth.frames(); ++layer) {
    const std::vector<double> thickness = to_doubles(frame.truth.frame(layer));
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weights[layer] * thickness[i];
  }
  return sum;
}

/// By central differences along x or y, which at the border are one-sided.
std::vector<double> slope_along(int axis, const std::vector<double>& values, Extent extent, double step) {
  const int size = axis == 0 ? extent.width : extent.height;
  const std::size_t stride = axis == 0 ? 1 : extent.width;
  std::vector<double> slopes(values.size());
  for (std::size_t i = 0; i < values.size() && size > 1; ++i) {
    const auto place = static_cast<int>(i / stride % size);
    const int before = place > 0 ? 1 : 0;
    const int after = place < size - 1 ? 1 : 0;
    slopes[i] = (values[i + after * stride] - values[i - before * stride]) / ((before + after) * step);
  }
  return slopes;
}

io::Description describe(std::string quantity, std::string unit, Lengths pixel) {
  return {std::move(quantity), std::move(unit), {.pixel_size = pixel}, {}};
}

io::Description at_energy(Energy energy, io::Description description) {
  description.parameters.emplace_back("energy", to_text(energy, 12));
  return description;
}

}  // namespace

SimulationOutput::SimulationOutput(const Staging& staging, io::Path folder, int first_unit,
                                   const SimulationPlan& plan, SimulationFormat format)
    : staging_(&staging),
      folder_(std::move(folder)),
      first_unit_(first_unit),
      plan_(&plan),
      format_(format),
      stored_type_(stored_type(plan.experiment)) {
  const Experiment& experiment = plan.experiment;
  const ScanPlan& scan = experiment.scan;
  const Detector& detector = experiment.detector;
  const Energy energy = mean_energy(plan.beam.lines());
  description_.quantity = experiment.counts() ? "counts" : "intensity";
  description_.acquisition = {energy, detector.distance, experiment.source.cone_distance(),
                              detector.pixel_size, angles_of(experiment)};
  description_.parameters = {{"energy", to_text(energy, 12)}, {"distance", to_text(detector.distance, 12)}};
  if (format.nxtomo) {
    io::Description with_angles = description_;
    with_angles.acquisition.angles_deg.resize(scan.projections, in(scan.start, units::deg));
    const io::StackLayout layout{{detector.extent, stored_type_}, scan.projections, scan.flats, scan.darks};
    scan_ = open_sink(staging, {StackForm::nxtomo, folder_ / "scan.nx", layout, with_angles});
  } else {
    by_kind_[Exposure::Kind::dark] =
        open_folder(dark_series.folder, dark_series.prefix, scan.darks, description_);
    by_kind_[Exposure::Kind::flat] =
        open_folder(flat_series.folder, flat_series.prefix, scan.flats, description_);
    by_kind_[Exposure::Kind::projection] =
        open_folder(projection_series.folder, projection_series.prefix, scan.projections, description_);
  }
  for (const std::string& name : truth_names(plan)) {
    truth_.push_back(open_folder(io::Path(truth_series.folder) / name, truth_series.prefix, scan.projections,
                                 describe("thickness", "um", experiment.sample_pixel_size())));
  }
  const auto open_projected = [&](Series series, const char* unit, Energy own) {
    return open_folder(series.folder, series.prefix, scan.projections,
                       at_energy(own, describe(series.prefix, unit, experiment.sample_pixel_size())));
  };
  if (format.phase) phase_ = open_projected(phase_series, "rad", energy);
  if (format.attenuation) attenuation_ = open_projected(attenuation_series, "", energy);
  if (format.refraction || format.visibility) differential_ = plan.differential_per_micrometre();
  for (int axis = 0; axis < 2 && format.refraction; ++axis)
    refraction_[axis] = open_projected(refraction_series[axis], "urad", differential_.energy);
  if (format.visibility) visibility_ = open_projected(visibility_series, "", differential_.energy);
  if (format.extras.fine)
    fine_ = open_folder(fine_series.folder, fine_series.prefix, scan.projections,
                        describe("intensity", "", plan.sampling.step));
  if (format.extras.wavefield)
    wavefield_ = open_folder(wave_series.folder, wave_series.prefix, scan.projections,
                             describe("wave", "", plan.sampling.step));
  write_tables();
}

void SimulationOutput::write_tables() const {
  const Experiment& experiment = plan_->experiment;
  const auto write = [&](const char* name, const char* header, const auto& columns_of) {
    std::string table = concat("projection,", header, "\n");
    for (int i = 0; i < experiment.scan.projections; ++i) {
      table += concat(i);
      for (const double value : columns_of(i)) table += "," + format_number(value, 12);
      table += "\n";
    }
    const io::Path truth = staging_->data() / folder_ / truth_series.folder;
    std::filesystem::create_directories(truth);
    io::write_file(truth / name, table);
  };
  if (experiment.scan.turns())
    write("angles.csv", "angle_deg",
          [&](int i) { return std::array{description_.acquisition.angles_deg[i]}; });
  if (experiment.scan.stepping) {
    write("steps.csv", "x_um,y_um", [&](int i) {
      const auto [x, y] = experiment.step_of(i, false);
      return std::array{in(x, units::um), in(y, units::um)};
    });
  }
  if (!experiment.scan.wobbles()) return;
  const Lengths pixel = experiment.sample_pixel_size();
  write("shifts.csv", "x_um,y_um,x_px,y_px", [&](int i) {
    const auto [x, y] = experiment.wobble_of(i);
    return std::array{in(x, units::um), in(y, units::um), in(x, pixel.x), in(y, pixel.y)};
  });
}

int SimulationOutput::units_for(const Experiment& experiment, SimulationFormat format) {
  return frames_in(experiment.scan) +
         ((format.slices ? 1 : 0) + (format.volume ? 1 : 0)) * experiment.detector.extent.height;
}

std::vector<io::Path> SimulationOutput::files_of(const SimulationPlan& plan, SimulationFormat format,
                                                 int unit) {
  const ScanPlan& scan = plan.experiment.scan;
  std::vector<io::Path> files;
  const auto add = [&](Series series, int first_unit, int frames, const io::Path& subfolder = {}) {
    if (unit < first_unit || unit >= first_unit + frames) return;
    files.push_back(series.folder / subfolder /
                    (frame_name(series.prefix, unit - first_unit, frames - 1) + ".tif"));
  };
  const int first = scan.darks + scan.flats;
  if (!format.nxtomo) {
    add(dark_series, 0, scan.darks);
    add(flat_series, scan.darks, scan.flats);
    add(projection_series, first, scan.projections);
  }
  for (const std::string& name : truth_names(plan)) add(truth_series, first, scan.projections, name);
  if (format.phase) add(phase_series, first, scan.projections);
  if (format.attenuation) add(attenuation_series, first, scan.projections);
  for (const Series series : refraction_series) add(series, first, format.refraction ? scan.projections : 0);
  if (format.visibility) add(visibility_series, first, scan.projections);
  if (format.extras.fine) add(fine_series, first, scan.projections);
  if (format.extras.wavefield) add(wave_series, first, scan.projections);
  const int rows = plan.experiment.detector.extent.height;
  for (const Series series : slice_series) add(series, frames_in(scan), format.slices ? rows : 0);
  for (const Series series : volume_series) add(series, frames_in(scan) + (format.slices ? rows : 0), rows);
  return files;
}

std::unique_ptr<FrameSink> SimulationOutput::open_folder(const io::Path& name, const std::string& prefix,
                                                         int frames,
                                                         const io::Description& description) const {
  if (frames <= 0) return nullptr;
  return open_sink(*staging_, {StackForm::tiff_folder, folder_ / name, {{}, frames}, description, prefix});
}

void SimulationOutput::store_projected(const SimulatedFrame& frame) {
  const Extent extent = frame.image.extent();
  const auto write = [&](FrameSink& sink, const std::vector<double>& values) {
    sink.write(frame.exposure.index, from_doubles(values, extent, precision_for(frame.image.type())));
  };
  if (phase_) write(*phase_, weighted_sum(frame, plan_->per_micrometre().phase));
  if (attenuation_) write(*attenuation_, weighted_sum(frame, plan_->per_micrometre().attenuation));
  const Lengths pixel = plan_->experiment.sample_pixel_size();
  for (int axis = 0; axis < 2 && format_.refraction; ++axis) {
    write(*refraction_[axis], slope_along(axis, weighted_sum(frame, differential_.refraction), extent,
                                          in(axis == 0 ? pixel.x : pixel.y, units::um)));
  }
  if (!visibility_) return;
  std::vector<double> visibility = weighted_sum(frame, differential_.dark_field);
  for (double& value : visibility) value = std::exp(-value);
  write(*visibility_, visibility);
}

void SimulationOutput::store(const SimulatedFrame& frame) {
  const int index = frame.exposure.index;
  const Image stored = stored_type_ == PixelType::uint16 ? as_uint16(frame.image) : frame.image;
  if (scan_) {
    scan_->write(frame.number, stored);
  } else {
    by_kind_.at(frame.exposure.kind)->write(index, stored);
  }
  for (int layer = 0; layer < frame.truth.frames(); ++layer)
    truth_[layer]->write(index, frame.truth.frame(layer));
  if (frame.exposure.kind == Exposure::Kind::projection) store_projected(frame);
  if (!frame.fine.empty()) fine_->write(index, frame.fine);
  if (!frame.wavefield.empty()) wavefield_->write(index, frame.wavefield);
  if (frame.exposure.kind == Exposure::Kind::projection && index == 0) {
    io::Description shown = description_;
    shown.acquisition.pixel_size = plan_->experiment.sample_pixel_size();
    io::write_png(staging_->data() / folder_ / "preview.png", io::draw_preview(frame.image, shown),
                  staging_->signature());
  }
  staging_->mark_done(first_unit_ + frame.number);
}

void SimulationOutput::write_voxels(Backend& backend, const RunOptions& options) {
  if (format_.slices) write_slices(backend, options, false);
  if (format_.volume) write_slices(backend, options, true);
}

void SimulationOutput::write_slices(Backend& backend, const RunOptions& options, bool as_volume) {
  const Experiment& experiment = plan_->experiment;
  const int rows = experiment.detector.extent.height;
  const int first = first_unit_ + frames_in(experiment.scan) + (as_volume && format_.slices ? rows : 0);
  const Lengths pixel = experiment.sample_pixel_size();
  std::vector<std::unique_ptr<FrameSink>> sinks;
  sinks.reserve(slice_series.size());
  for (const auto [folder, prefix] : as_volume ? volume_series : slice_series) {
    io::Description description =
        describe(prefix, prefix == std::string_view("mu") ? "1/cm" : "", {pixel.x, pixel.x});
    if (as_volume) description.acquisition.slice_spacing = pixel.y;
    sinks.push_back(
        open_folder(folder, prefix, rows, at_energy(mean_energy(plan_->beam.lines()), description)));
  }
  Slicer slicer(backend, *plan_, as_volume ? field_of_view(experiment) : experiment.detector.extent.width);
  for (int row = 0; row < rows; ++row) {
    if (staging_->is_done(first + row)) continue;
    options.observer->heed_stop();
    const Image slice = slicer.run(row);
    if (as_volume) turn_into_volume(slice, mean_energy(plan_->beam.lines()));
    for (int part = 0; part < slice.frames(); ++part) sinks[part]->write(row, slice.frame(part));
    staging_->mark_done(first + row);
    options.observer->progress(row + 1, rows);
  }
}

bool is_simulation_entry(const io::Path& entry) {
  const std::string top = *entry.begin();
  if (top.starts_with("distance_") && to_integer(top.substr(9)))
    return entry == top || is_simulation_entry(entry.lexically_relative(top));
  const Words files{"scan.nx",          "experiment.yaml",  "preview.png",
                    "truth/angles.csv", "truth/shifts.csv", "truth/steps.csv"};
  const auto holds = [&](Series series) {
    return *io::Path(series.folder).begin() == top &&
           (entry == top || is_frame_name(entry.filename(), series.prefix));
  };
  const std::array all{dark_series,          flat_series,          projection_series, truth_series,
                       fine_series,          wave_series,          phase_series,      attenuation_series,
                       slice_series[0],      slice_series[1],      volume_series[0],  volume_series[1],
                       refraction_series[0], refraction_series[1], visibility_series};
  return std::ranges::count(files, entry.string()) > 0 || std::ranges::any_of(all, holds);
}

}  // namespace phaseline::app
