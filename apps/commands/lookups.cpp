#include "apps/commands/lookups.hpp"

#include "apps/scans/inputs.hpp"
#include "core/error.hpp"
#include "core/kernels/pixels.hpp"
#include "core/runtime/threads.hpp"
#include "gpu/cuda_backend.hpp"
#include "physics/materials/material.hpp"

namespace phaseline::app {
namespace {

/// In long double, whose 64 bits hold any pixel, and any likely sum of integers, exactly.
struct Statistics {
  long double low = std::numeric_limits<long double>::infinity();
  long double high = -std::numeric_limits<long double>::infinity();
  long double sum = 0;
  std::int64_t not_finite = 0;

  void include(const Statistics& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    sum += other.sum;
    not_finite += other.not_finite;
  }
};

/// The two parts of a complex pixel count as two values.
Statistics statistics_of(const Image& frame) {
  const bool complex = is_complex(frame.type());
  Statistics result;
  kernels::with_pixels(frame.data(), complex ? real_type(precision_for(frame.type())) : frame.type(),
                       [&](const auto* pixels) {
                         for (const auto& pixel : std::span(pixels, frame.size() * (complex ? 2 : 1))) {
                           const auto value = kernels::to_real<long double>(pixel);
                           result.include(std::isfinite(value) ? Statistics{value, value, value, 0}
                                                               : Statistics{.not_finite = 1});
                         }
                       });
  return result;
}

Statistics statistics_of(const FrameSource& source, const JobOptions& options) {
  std::vector<Statistics> frames(source.frames());
  std::atomic<int> done = 0;
  ThreadPool(options.threads > 0 ? options.threads : available_threads())
      .for_each(source.frames(), [&](int index, int /*thread*/) {
        Observer* observer = options.run.observer;
        if (observer != nullptr && observer->should_stop()) throw Interrupted("interrupted");
        frames[index] = statistics_of(source.read(index));
        if (observer != nullptr) observer->progress(++done, source.frames());
      });
  Statistics total;
  for (const Statistics& frame : frames) total.include(frame);
  return total;
}

void describe_error(Summary& summary, const FrameSource& source, const FrameSource& reference) {
  if (source.frames() != reference.frames() ||
      source.format().stored_extent() != reference.format().stored_extent()) {
    throw InputError("cannot compare ", counted(source.frames(), "frame"), " of ", to_text(source.format()),
                     " with ", reference.frames(), " of ", to_text(reference.format()));
  }
  double squares = 0;
  double largest = 0;
  for (int index = 0; index < source.frames(); ++index) {
    const std::vector<double> a = to_doubles(source.read(index));
    const std::vector<double> b = to_doubles(reference.read(index));
    for (std::size_t i = 0; i < a.size(); ++i) {
      squares += (a[i] - b[i]) * (a[i] - b[i]);
      largest = std::max(largest, std::abs(a[i] - b[i]));
    }
  }
  const double rms =
      std::sqrt(squares / static_cast<double>(source.format().stored_extent().area()) / source.frames());
  summary.line("error", concat(format_number(rms, 3), " RMS, and ", format_number(largest, 3), " at most"));
  summary.number("rms_error", rms);
  summary.number("max_error", largest);
}

void describe_acquisition(Summary& summary, const io::Recording& recording) {
  const Scan& scan = recording.scan;
  int flats = 0;
  for (const FlatSeries& series : scan.flats) flats += series.frames->frames();
  const int projections = scan.projections ? scan.projections->frames() : 0;
  const int darks = scan.darks ? scan.darks->frames() : 0;
  if (flats + darks > 0)
    summary.line("scan", concat(counted(projections, "projection"), ", ", counted(flats, "flat"), ", ",
                                counted(darks, "dark")));
  summary.number("projections", projections);
  summary.number("flats", flats);
  summary.number("darks", darks);
  if (!recording.quantity.empty()) {
    summary.line("quantity", recording.quantity + (recording.unit.empty() ? "" : " in " + recording.unit));
    summary.text("quantity", recording.quantity);
    summary.text("unit", recording.unit);
  }
  const io::Acquisition& acquisition = recording.acquisition;
  if (!acquisition.angles_deg.empty())
    summary.line("angles",
                 concat(acquisition.angles_deg.front(), " to ", acquisition.angles_deg.back(), " deg"));
  if (acquisition.energy) {
    summary.line("energy", to_text(*acquisition.energy));
    summary.number("energy_kev", in(*acquisition.energy, units::keV));
  }
  const auto add = [&](const char* label, const char* key, std::optional<Length> length) {
    if (!length) return;
    summary.line(label, to_text(*length));
    summary.number(key, length->value());
  };
  add("distance", "distance_m", acquisition.distance);
  add("source distance", "source_distance_m", acquisition.source_distance);
  if (const auto pixel = acquisition.pixel_size) {
    summary.line("pixel size", concat(to_text(pixel->x), " by ", to_text(pixel->y)));
    summary.numbers("pixel_size_m", {pixel->x.value(), pixel->y.value()});
  }
}

}  // namespace

Summary describe_material(const std::string& name, Node settings) {
  const Field density = Field(settings)["density"];
  const auto energy = Field(settings)["energy"].positive<Energy>();
  const Material material =
      Material::named(name, density ? std::optional(density.positive<Density>()) : std::nullopt);
  const OpticalConstants constants = material.at(energy);
  const double mu = attenuation_coefficient(constants.beta, energy).value();
  const double grams = in(material.density().value_or(Density{}), units::g_per_cm3);
  Summary summary;
  summary.line("material",
               concat(name, material.composition() == name ? "" : " (" + material.composition() + ")", ", ",
                      grams, " g/cm3"));
  summary.line("energy", concat(to_text(energy), ", wavelength ", to_text(wavelength_of(energy))));
  summary.line("delta", format_number(constants.delta));
  summary.line("beta", format_number(constants.beta));
  summary.line("delta/beta", format_number(constants.delta / constants.beta));
  summary.line("mu", concat(mu, " /m, attenuation length ", to_text(1 / mu * units::m)));
  summary.text("material", name);
  summary.text("composition", material.composition());
  summary.number("density_g_cm3", grams);
  summary.number("energy_kev", in(energy, units::keV));
  summary.number("wavelength_m", wavelength_of(energy).value());
  summary.number("delta", constants.delta);
  summary.number("beta", constants.beta);
  summary.number("delta_beta", constants.delta / constants.beta);
  summary.number("mu_per_m", mu);
  return summary;
}

Summary describe_input(const std::string& name, const std::string& reference, const JobOptions& options) {
  const Input input = open_input({name});
  const FrameSource& source = *input.recording.stored;
  const FrameFormat format = source.format();
  const Statistics statistics = statistics_of(source, options);
  options.warn(input.recording.notes);
  const auto exact = [&](long double value) -> std::string {
    if (!std::isfinite(static_cast<double>(value))) return "null";
    if (!is_integer(format.type) || std::abs(value) >= 0x1p64L)
      return format_exact(static_cast<double>(value));
    return concat(value < 0 ? "-" : "", static_cast<std::uint64_t>(std::abs(value)));
  };
  Summary summary;
  summary.line("format", concat(input.recording.layout,
                                input.files.size() > 1 ? concat(", ", input.files.size(), " files") : ""));
  summary.line("frames", concat(source.frames(), " of ", to_text(format)));
  summary.line(
      "values",
      concat(exact(statistics.low), " to ", exact(statistics.high), ", sum ", exact(statistics.sum),
             statistics.not_finite > 0 ? concat(", and ", statistics.not_finite, " not finite") : ""));
  summary.text("format", input.recording.layout);
  summary.number("frames", source.frames());
  summary.number("height", format.extent.height);
  summary.number("width", format.extent.width);
  summary.number("channels", format.channels);
  summary.text("dtype", phaseline::name_of(format.type));
  summary.raw("min", exact(statistics.low));
  summary.raw("max", exact(statistics.high));
  summary.raw("sum", exact(statistics.sum));
  summary.number("not_finite", static_cast<double>(statistics.not_finite));
  describe_acquisition(summary, input.recording);
  if (!reference.empty()) describe_error(summary, source, *open_input({reference}).recording.stored);
  return summary;
}

Summary describe_installation() {
  Summary summary;
  summary.line("phaseline", PHASELINE_VERSION);
  summary.text("version", PHASELINE_VERSION);
  summary.line("cpu", counted(available_threads(), "thread"));
  summary.number("threads", available_threads());
  std::vector<std::string> devices{"cpu"};
  try {
    for (const CudaDevice& device : cuda_devices()) {
      devices.push_back(concat("cuda:", device.index));
      summary.line(devices.back(),
                   concat(device.name, ", ", format_bytes(static_cast<double>(device.memory_bytes)),
                          ", compute capability ", device.major, ".", device.minor));
    }
  } catch (const DeviceError& error) {
    summary.line("cuda", concat("not available: ", error.what()));
    summary.text("cuda_unavailable", error.what());
  }
  summary.texts("devices", devices);
  return summary;
}

}  // namespace phaseline::app
