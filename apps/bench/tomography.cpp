// V1 and V2: slices of 2048² from 1800 angles.
#include <numeric>

#include "apps/bench/bench.hpp"
#include "apps/scans/inputs.hpp"
#include "core/io/tiff.hpp"
#include "physics/tomography/gridding.hpp"
#include "physics/tomography/reconstruct.hpp"
#include "physics/tomography/slabs.hpp"

namespace phaseline::bench {
namespace {

constexpr int columns = 2048;
constexpr int angles = 1800;
constexpr double true_axis = 1026.3;

/// In pixels, with an attenuation for each pixel. They add.
struct Rod {
  double x;
  double y;
  double radius;
  double mu;
};

constexpr std::array rods{Rod{0, 0, 900, 4e-4}, Rod{300, -200, 150, 2e-4}, Rod{-500, 100, 180, -2e-4}};

std::vector<float> attenuation_at(int angle) {
  const double theta = kernels::pi * angle / angles;
  std::vector<float> row(columns);
  for (const Rod& rod : rods) {
    for (int x = 0; x < columns; ++x) {
      const double offset = x - true_axis - rod.x * std::cos(theta) - rod.y * std::sin(theta);
      row[x] += static_cast<float>(2 * rod.mu *
                                   std::sqrt(std::max(rod.radius * rod.radius - offset * offset, 0.0)));
    }
  }
  return row;
}

/// "error 0.002": the worst of the means near the rods' middles, against the first rod's value. Throws above
/// 2%.
std::string checked_rods(const Image& slice, double scale) {
  constexpr int reach = 12;
  double worst = 0;
  for (const Rod& rod : rods) {
    const auto left = static_cast<int>(rod.x) + columns / 2 - reach;
    const auto top = columns / 2 - static_cast<int>(rod.y) - reach;
    double sum = 0;
    for (int y = top; y < top + 2 * reach; ++y)
      sum = std::accumulate(slice.row<float>(y) + left, slice.row<float>(y) + left + 2 * reach, sum);
    const double expected = rod.mu + (&rod == rods.data() ? 0 : rods[0].mu);
    worst = std::max(worst, std::abs(sum / (4 * reach * reach) / scale - expected) / rods[0].mu);
  }
  if (!(worst < 0.02)) throw Error("the slice is off by ", worst, " of its value");
  return "error " + format_number(worst, 2);
}

Tomography half_turn() { return {.angles_deg = io::even_angles(0, 180.0 / angles, angles)}; }

/// Counts with noise, and with errors of 0.4% in the gains that the flat does not have. A CPU gets fewer
/// rows.
struct RawScan {
  explicit RawScan(const Setup& setup)
      : frame{columns, setup.on_gpu() ? 2048 : 128},
        workload(*setup.backend, frame, 1),
        counts(setup.backend->allocate_staging(frame, PixelType::uint16, angles)) {
    const Image flat = workload.scan.flats[0].frames->read(0);
    const Image gains(frame, PixelType::float32);
    const Image noise({columns, 2 * frame.height}, PixelType::float32);
    fill_random<float>(gains, 0.993, 1.007, 4);
    fill_random<float>(noise, -300, 300, 5);
    ThreadPool(setup.backend->threads()).for_each(angles, [&](int angle, int /*thread*/) {
      std::vector<float> row = attenuation_at(angle);
      for (float& value : row) value = std::exp(-value);
      const float* own_noise = noise.data<float>() + kernels::wide(angle, 1000003) % frame.area();
      auto* pixels = counts.frame(angle).data<std::uint16_t>();
      for (std::int64_t i = 0; i < frame.area(); ++i) {
        const float beam = (flat.data<float>()[i] - 100) * gains.data<float>()[i];
        pixels[i] = static_cast<std::uint16_t>(100.5F + beam * row[i % columns] + own_noise[i]);
      }
    });
    workload.scan.projections = std::make_shared<MemoryFrames>(counts);
  }

  /// From a pixel of 1 µm to 1/cm.
  static constexpr double scale = 1e4;

  Extent frame;
  RetrievalWorkload workload;
  Image counts;
};

}  // namespace

void time_slices(const Setup& setup) {
  Backend& backend = *setup.backend;
  const int batch = slices_in_batch(backend);
  const int slices = (setup.on_gpu() ? 8 : 2) * batch;
  ScanGeometry geometry{.detector = {columns, slices}, .axis = true_axis};
  const RowStack sinograms(backend, geometry.detector, angles);
  const Image rows(sinograms.storage().extent(), PixelType::float32);
  const Image noise(rows.extent(), PixelType::float32);
  fill_random<float>(noise, -1e-4, 1e-4, 1);
  for (int angle = 0; angle < angles; ++angle) {
    geometry.angles.push_back(kernels::pi * angle / angles);
    std::vector<float> row = attenuation_at(angle);
    row.resize(rows.width());
    for (int y = 0; y < slices; ++y)
      std::transform(row.begin(), row.end(), noise.row<float>((y + angle) % slices), rows.row<float>(y),
                     std::plus());
    backend.copy(rows, sinograms.storage().frame(angle));
    backend.wait();
  }

  std::optional<GriddingPlan> plan;
  report("V1 plan",
         median_seconds(backend, 3, [&] { plan.emplace(backend, geometry, columns, RampFilter::ramp); }));
  Gridder gridder(backend, *plan, batch);
  const Image out = backend.allocate({columns, columns}, PixelType::float32, slices);
  SliceWriter writer(backend, {nullptr, columns, geometry.radius(), 1}, 1, nullptr);
  const double seconds = median_seconds(backend, 5, [&] {
    for (int first = 0; first < slices; first += batch)
      writer.finish(gridder.run(sinograms, first, batch), out.slice(first, batch));
  });
  report("V1", seconds / slices, checked_rods(download(backend, out.frame(slices - 1)), 1));
}

void time_volume_in_memory(const Setup& setup) {
  Backend& backend = *setup.backend;
  const RawScan raw(setup);
  const Image volume = backend.allocate_staging({columns, columns}, PixelType::float32, raw.frame.height);
  {
    const Image resident = backend.allocate(volume.extent(), volume.type(), 64);
    const auto download_all = [&] {
      for (int first = 0; first < volume.frames(); first += resident.frames())
        backend.copy(resident, volume.slice(first, resident.frames()));
    };
    report("V2 download", median_seconds(backend, 3, download_all));
  }
  Tomography tomography = half_turn();
  tomography.remove_stripes = true;
  MemoryFrames sink(volume);
  double axis = 0;
  const auto run = [&](Timings* timings) {
    Reconstructor reconstructor(backend, raw.workload.retrieval, tomography, {raw.workload.scan},
                                {.timings = timings});
    reconstructor.run(sink, {}, {.timings = timings});
    axis = *reconstructor.tomography().axis_px;
  };
  const double seconds = median_seconds(backend, 3, [&] { run(nullptr); });
  report("V2 host to host", seconds,
         concat(checked_rods(volume.frame(volume.frames() / 2), RawScan::scale), ", axis off by ",
                format_number(axis - true_axis, 2)));
  Timings timings;
  run(&timings);
  for (const Timings::Stage& stage : timings.stages())
    report("V2, stage " + stage.name, stage.seconds, "summed over workers");
}

void time_volume_in_files(const Setup& setup) {
  const Workspace folder(setup);
  const auto input = [&](int angle) { return folder / concat("in/", angle, ".tif"); };
  int rows = 0;
  {
    const RawScan raw(setup);
    rows = raw.frame.height;
    io::write_tiff(folder / "flat.tif", raw.workload.scan.flats[0].frames->read(0));
    io::write_tiff(folder / "dark.tif", raw.workload.scan.darks->read(0));
    std::filesystem::create_directory(folder / "in");
    ThreadPool(setup.backend->threads()).for_each(angles, [&](int angle, int /*thread*/) {
      io::write_tiff(input(angle), raw.counts.frame(angle));
    });
  }
  report("V2 parallel copy", seconds_to_copy(setup, input, angles, folder / "copy", rows));

  const auto time_command = [&](const std::string& name, const app::CommandKind& command,
                                io::Parameters settings) {
    settings.insert(settings.end(), {{"inputs", folder / "in"},
                                     {"flats", folder / "flat.tif"},
                                     {"darks", folder / "dark.tif"},
                                     {"energy", "20keV"},
                                     {"distance", "0.5m"},
                                     {"pixel_size", "1um"},
                                     {"delta_beta", "250"},
                                     {"angles", "180deg"}});
    app::Node arguments;
    for (const auto& [key, value] : settings) app::Field(arguments)[key].set(value);
    std::string note;
    const auto work = [&] { run_command(command, arguments, folder / "out", {.device = setup.device}); };
    const auto check = [&] {
      const SharedSource stored = app::open_input({folder / "out"}).recording.stored;
      if (command.name == "reconstruct")
        note = checked_rods(stored->read(stored->frames() / 2), RawScan::scale);
    };
    const double seconds = seconds_to_write(setup, folder / "out", work, check);
    report(name, seconds, note);
  };
  time_command("V2 file to file", app::commands::reconstruct(), {{"remove_stripes", "true"}});
  time_command("4 slices of V2", app::commands::reconstruct(),
               {{"rows", concat(rows / 2, ":", rows / 2 + 4)}});
  time_command("their rows, retrieved", app::commands::retrieve(),
               {{"region", concat("0,", rows / 2, ",2048,4")}});
}

void time_cone(const Setup& setup) {
  const int side = setup.on_gpu() ? 1024 : 192;
  RetrievalWorkload workload(*setup.backend, {side, side}, side);
  workload.retrieval.geometries[0].source_distance = 1.0 * units::cm;
  workload.retrieval.pixel_size = {100.0 * units::um, 100.0 * units::um};
  const Tomography tomography{.angles_deg = io::even_angles(0, 360.0 / side, side), .axis_px = side / 2.0};
  MemoryFrames sink(setup.backend->allocate_staging({side, side}, PixelType::float32, side));
  const auto run = [&] {
    Reconstructor(*setup.backend, workload.retrieval, tomography, {workload.scan}).run(sink);
  };
  report(concat("cone, ", side, " cubed from as many angles"), median_seconds(*setup.backend, 1, run));
}

}  // namespace phaseline::bench
