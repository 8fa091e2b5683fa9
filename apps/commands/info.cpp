#include "apps/commands/command.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "apps/settings/types.hpp"
#include "core/kernels/pixels.hpp"
#include "core/runtime/threads.hpp"
#include "gpu/cuda_backend.hpp"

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
  const PixelType type = complex ? real_type(precision_for(frame.type())) : frame.type();
  Statistics result;
  kernels::with_pixels(frame.data(), type, [&](const auto* pixels) {
    for (const auto& pixel : std::span(pixels, frame.size() * (complex ? 2 : 1))) {
      const auto value = kernels::to_real<long double>(pixel);
      result.include(std::isfinite(value) ? Statistics{value, value, value, 0} : Statistics{.not_finite = 1});
    }
  });
  return result;
}

Statistics statistics_of(const FrameSource& source, const Job& job) {
  std::vector<Statistics> frames(source.frames());
  std::atomic<int> done = 0;
  ThreadPool(job.threads).for_each(source.frames(), [&](int index, int /*thread*/) {
    job.heed_stop();
    frames[index] = statistics_of(source.read(index));
    job.observer().progress(++done, source.frames());
  });
  Statistics total;
  for (const Statistics& frame : frames) total.include(frame);
  return total;
}

void describe_error(Summary& summary, const io::Recording& own, const io::Recording& other, const Job& job) {
  const auto shown = [](const io::Recording& one) {
    return one.quantity + (one.unit.empty() ? "" : " in " + one.unit);
  };
  if (!own.quantity.empty() && !other.quantity.empty() && !own.has_quantity_of(other)) {
    require(own.unit == other.unit, "cannot compare ", shown(own), " with ", shown(other));
    job.warn("this compares ", shown(own), " with ", shown(other));
  }
  const FrameSource& source = *own.stored;
  const FrameSource& reference = *other.stored;
  const Extent extent = source.format().stored_extent();
  require(source.frames() == reference.frames() && extent == reference.format().stored_extent(),
          "cannot compare ", counted(source.frames(), "frame"), " of ", source.format(), " with ",
          reference.frames(), " of ", reference.format());
  double squares = 0;
  double largest = 0;
  std::int64_t pairs = 0;
  for (int index = 0; index < source.frames(); ++index) {
    const std::vector<double> a = to_doubles(source.read(index));
    const std::vector<double> b = to_doubles(reference.read(index));
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!std::isfinite(a[i]) || !std::isfinite(b[i])) continue;
      ++pairs;
      squares += (a[i] - b[i]) * (a[i] - b[i]);
      largest = std::max(largest, std::abs(a[i] - b[i]));
    }
  }
  require(pairs > 0, "cannot compare the two: no pixel is finite in both");
  const std::int64_t left_out = extent.area() * source.frames() - pairs;
  if (left_out > 0)
    job.warn("the error leaves out ", counted(left_out, "pixel"),
             " where a value is not finite (NaN or infinite)");
  const double rms = std::sqrt(squares / static_cast<double>(pairs));
  summary.line("error", format_number(rms, 3), " RMS, and ", format_number(largest, 3), " at most");
  summary.add({{"rms_error", rms}, {"max_error", largest}, {"not_compared", left_out}});
}

void describe_acquisition(Summary& summary, const io::Recording& recording) {
  const Scan& scan = recording.scan;
  int flats = 0;
  for (const FlatSeries& series : scan.flats) flats += series.frames->frames();
  const int projections = scan.projections ? scan.projections->frames() : 0;
  const int darks = scan.darks ? scan.darks->frames() : 0;
  if (flats + darks > 0)
    summary.line("scan", counted(projections, "projection"), ", ", counted(flats, "flat"), ", ",
                 counted(darks, "dark"));
  summary.add({{"projections", projections}, {"flats", flats}, {"darks", darks}});
  if (!recording.quantity.empty()) {
    summary.line("quantity", recording.quantity + (recording.unit.empty() ? "" : " in " + recording.unit));
    summary.add({{"quantity", recording.quantity}, {"unit", recording.unit}});
  }
  const io::Acquisition& acquisition = recording.acquisition;
  if (!acquisition.angles_deg.empty()) {
    summary.line("angles", acquisition.angles_deg.front(), " to ", acquisition.angles_deg.back(), " deg");
    summary["angles_deg"] = acquisition.angles_deg;
  }
  for (const auto& [key, value] : io::to_parameters(acquisition.orientation)) {
    summary.line(replace_all(key, "_", " "), value);
    summary[key] = Json::parse(value);
  }
  if (acquisition.energy) {
    summary.line("energy", to_text(*acquisition.energy));
    summary["energy_kev"] = in(*acquisition.energy, units::keV);
  }
  const auto add = [&](const char* label, const char* key, std::optional<Length> length) {
    if (!length) return;
    summary.line(label, to_text(*length));
    summary[key] = length->value();
  };
  add("distance", "distance_m", acquisition.distance);
  add("slice spacing", "slice_spacing_m", acquisition.slice_spacing);
  add("source distance", "source_distance_m", acquisition.source_distance);
  if (const auto pixel = acquisition.pixel_size) {
    summary.line("pixel size", to_text(pixel->x), " by ", to_text(pixel->y));
    summary["pixel_size_m"] = {pixel->x.value(), pixel->y.value()};
  }
}

Summary describe_input(const std::string& name, const InputForm& form, const std::string& reference,
                       const Job& job) {
  const io::Opening opening{.raw = read_raw_format(form.raw)};
  const Input input = open_input({name}, opening, form.layout);
  const FrameSource& source = *input.recording.stored;
  const FrameFormat format = source.format();
  const Statistics statistics = statistics_of(source, job);
  job.warn(input.recording.notes);
  const auto exact = [&](long double value) -> Json {
    if (!is_integer(format.type) || value >= 0x1p64L || value < -0x1p63L) return static_cast<double>(value);
    return value < 0 ? Json(static_cast<std::int64_t>(value)) : Json(static_cast<std::uint64_t>(value));
  };
  Summary summary;
  summary.line("format", input.recording.layout,
               input.files.size() > 1 ? concat(", ", input.files.size(), " files") : "");
  for (const std::string& finding : input.recording.findings) summary.line("recognised", finding);
  summary.line("frames", source.frames(), " of ", format);
  summary.line("values", to_line(exact(statistics.low)), " to ", to_line(exact(statistics.high)), ", sum ",
               to_line(exact(statistics.sum)),
               statistics.not_finite > 0 ? concat(", and ", statistics.not_finite, " not finite") : "");
  summary.add({{"format", input.recording.layout},
               {"frames", source.frames()},
               {"height", format.extent.height},
               {"width", format.extent.width},
               {"channels", format.channels},
               {"dtype", phaseline::name_of(format.type)}});
  summary.add({{"min", exact(statistics.low)},
               {"max", exact(statistics.high)},
               {"sum", exact(statistics.sum)},
               {"not_finite", statistics.not_finite}});
  summary.add({{"layout", input.recording.layout}, {"recognised", input.recording.findings}});
  describe_acquisition(summary, input.recording);
  if (!reference.empty())
    describe_error(summary, input.recording, open_input({reference}, opening).recording, job);
  return summary;
}

Summary describe_installation() {
  Summary summary;
  summary.line("phaseline", PHASELINE_VERSION);
  summary["version"] = PHASELINE_VERSION;
  summary.line("cpu", counted(available_threads(), "thread"));
  summary["threads"] = available_threads();
  std::vector<std::string> devices{"cpu"};
  try {
    for (const CudaDevice& device : cuda_devices()) {
      devices.push_back(concat("cuda:", device.index));
      summary.line(devices.back(), device.name, ", ", format_bytes(device.memory_bytes),
                   ", compute capability ", device.major, ".", device.minor);
    }
  } catch (const DeviceError& error) {
    summary.line("cuda", "not available: ", error.what());
    summary["cuda_unavailable"] = error.what();
  }
  summary["devices"] = devices;
  return summary;
}

class Info final : public Command {
 public:
  Options options() override {
    return Options{
               Option("file", file_, text(), "Anything that retrieve takes as an input").spelt("FILE"),
               {"compare", reference_, text("FILE"), "Also its error against this, such as a ground truth"}} +
           form_.options();
  }

  Summary run(Job& job) override {
    require(!file_.empty() || reference_.empty(), "--compare requires FILE; see phaseline info --help");
    return file_.empty() ? describe_installation() : describe_input(file_, form_, reference_, job);
  }

 private:
  std::string file_;
  InputForm form_;
  std::string reference_;
};

}  // namespace

CommandKind commands::info() {
  return {.name = "info",
          .purpose = "What a file holds; with no file, the version and the devices",
          .example = "scan.nx --json",
          .make = make<Info>,
          .role = CommandKind::Role::answer,
          .heeded = Words{}};
}

}  // namespace phaseline::app
