#include "physics/simulation/simulate.hpp"

#include "core/frames.hpp"
#include "core/text.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/supersampling.hpp"

namespace phaseline {
namespace {

/// Workers take whole series of steps if those share a look at the sample, and otherwise single frames.
struct Tasks {
  explicit Tasks(const SimulationPlan& plan)
      : darks(plan.experiment.scan.darks), size(plan.orders ? plan.experiment.scan.steps() : 1) {}

  [[nodiscard]] int first_frame(int task) const {
    return task <= darks ? task : darks + (task - darks) * size;
  }

  int darks;
  int size;
};

class SimulationWorker final : public Worker {
 public:
  SimulationWorker(Backend& queue, const SimulationPlan& plan, SimulationSink& sink, Extras extras,
                   const RunOptions& options, SimulationReport& report)
      : queue_(&queue),
        plan_(&plan),
        sink_(&sink),
        timings_(options.timings),
        report_(&report),
        simulator_(queue, plan, extras, options.timings, options.observer) {
    const auto staging_for = [&](const Image& image) {
      return image.empty() || image.memory() == Memory::host
                 ? image
                 : queue.allocate_staging(image.extent(), image.type(), image.frames());
    };
    host_.image = staging_for(simulator_.image());
    host_.truth = staging_for(simulator_.truth());
    host_.fine = staging_for(simulator_.fine());
    host_.wavefield = staging_for(simulator_.wavefield());
  }

  void process(int first, int count) override {
    const Tasks tasks(*plan_);
    for (int number = tasks.first_frame(first); number < tasks.first_frame(first + count); ++number) {
      if (sink_->has(number)) continue;
      SimulatedFrame frame{number, Exposure::numbered(number, plan_->experiment.scan), host_.image};
      simulator_.run(frame.exposure);
      timed(timings_, "download", [&] {
        const auto fetch = [&](const Image& from, const Image& to) {
          if (!from.empty()) queue_->copy(from, to);
          return to;
        };
        fetch(simulator_.image(), host_.image);
        if (frame.exposure.kind == Exposure::Kind::projection) {
          frame.truth = fetch(simulator_.truth(), host_.truth);
          frame.fine = fetch(simulator_.fine(), host_.fine);
          frame.wavefield = fetch(simulator_.wavefield(), host_.wavefield);
        }
        queue_->wait();
      });
      simulator_.require_finite();
      require(looks_finite(frame.truth),
              "the sample's thickness is not finite; check its sizes and their units");
      timed(timings_, "write", [&] { sink_->store(frame); });
    }
  }

  kernels::Tally finish() override {
    const PhaseSteps steps = simulator_.phase_steps();
    report_->largest_phase_step = std::max(report_->largest_phase_step, steps.largest);
    report_->steepest_phase_slope = std::max(report_->steepest_phase_slope, steps.steepest_slope);
    report_->fused = simulator_.is_fused();
    return simulator_.tally();
  }

 private:
  Backend* queue_;
  const SimulationPlan* plan_;
  SimulationSink* sink_;
  Timings* timings_;
  SimulationReport* report_;
  Simulator simulator_;
  SimulatedFrame host_{};
};

class StackSink final : public SimulationSink {
 public:
  explicit StackSink(Simulated& stacks) : stacks_(&stacks) {}

  void store(const SimulatedFrame& frame) override {
    const auto [kind, index] = frame.exposure;
    const Image& reference = kind == Exposure::Kind::dark ? stacks_->darks : stacks_->flats;
    MemoryFrames(kind == Exposure::Kind::projection ? stacks_->projections : reference)
        .write(index, frame.image);
    for (int layer = 0; layer < frame.truth.frames(); ++layer)
      MemoryFrames(stacks_->truth[layer]).write(index, frame.truth.frame(layer));
  }

 private:
  Simulated* stacks_;
};

}  // namespace

std::size_t simulation_memory(const Backend& backend) { return backend.available_bytes() / 4 * 3; }

SimulationReport simulate(Backend& backend, const SimulationPlan& plan, SimulationSink& sink, Extras extras,
                          const RunOptions& options) {
  const ScanPlan& scan = plan.experiment.scan;
  const int frames = scan.darks + scan.flats + scan.projections;
  const Sampling& sampling = plan.sampling;
  const PixelType real = real_type(plan.experiment.numerics.precision);
  const int fine_images =
      ((extras.fine ? 1 : 0) + (extras.wavefield ? 2 : 0)) * static_cast<int>(sampling.per_pixel.area());
  const std::size_t result_bytes =
      Image::bytes_for(sampling.detector, real, 2 + plan.truth_layers + fine_images);
  SimulationReport report;
  for (int frame = 0; frame < frames; ++frame) report.frames_made += sink.has(frame) ? 0 : 1;
  // A GPU holds the waves of several energies at once.
  const std::size_t all_waves = Image::bytes_for(sampling.grid, real, 2) * plan.beam.lines().size();
  const std::size_t wave_bytes =
      backend.memory() == Memory::device && !plan.orders ? std::min(all_waves, std::size_t{4} << 30U) : 0;
  const auto make_worker = [&](Backend& queue, int /*batch*/) {
    return std::make_unique<SimulationWorker>(queue, plan, sink, extras, options, report);
  };
  const Tasks tasks(plan);
  const auto is_pending = [&](int task) {
    for (int frame = tasks.first_frame(task); frame < tasks.first_frame(task + 1); ++frame) {
      if (!sink.has(frame)) return true;
    }
    return false;
  };
  const Workload work{
      .frames = scan.darks + (scan.flats + scan.projections) / tasks.size,
      .is_pending = is_pending,
      .device_bytes = sampling.bytes + wave_bytes + result_bytes,
      .staging_bytes = result_bytes,
      .most_gpu_workers = 8,
      // With few projections, threads do more within a frame than on the cheap flats and darks.
      .most_cpu_workers = scan.projections / tasks.size / 2 + 1,
      .make_worker = make_worker};
  report.tally = run_workers(backend, work, options);
  return report;
}

std::vector<std::string> advice_on(const SimulationPlan& plan, const SimulationReport& report) {
  const Sampling& sampling = plan.sampling;
  const std::string remedy = concat("; raise simulation.supersampling above ",
                                    supersampling_text(sampling.per_pixel), " and compare");
  std::vector<std::string> advice = advice_on_setup(plan.experiment, sampling);
  std::ranges::copy(plan.coherence.advice(), std::back_inserter(advice));
  if (report.steepest_phase_slope > kernels::pi && plan.experiment.detector.distance.value() > 0) {
    advice.push_back(concat("the phase steps by up to ", format_number(report.steepest_phase_slope, 3),
                            " rad between neighbouring samples. Above pi, a slope is "
                            "aliased and its fringes are wrong",
                            remedy));
  } else if (sampling.expected_error > 1e-3) {
    advice.push_back(concat("sampling the rims of the bodies leaves an error of about ",
                            format_number(sampling.expected_error, 2), " of the beam (RMS)", remedy));
  }
  if (report.tally.saturated > 0)
    advice.push_back(
        concat(report.tally.saturated, " pixels are saturated; shorten the exposure or lower the gain"));
  return advice;
}

Simulated simulate(Backend& backend, const Experiment& experiment) {
  return simulate(backend, SimulationPlan(experiment, simulation_memory(backend)));
}

Simulated simulate(Backend& backend, const SimulationPlan& plan, const RunOptions& options) {
  const ScanPlan& scan = plan.experiment.scan;
  const PixelType real = real_type(plan.experiment.numerics.precision);
  const auto stack = [&](int frames) {
    return frames > 0 ? Image(plan.sampling.detector, real, frames) : Image();
  };
  Simulated result{stack(scan.projections), stack(scan.flats), stack(scan.darks)};
  for (int layer = 0; layer < plan.truth_layers; ++layer) result.truth.push_back(stack(scan.projections));
  StackSink sink(result);
  result.report = simulate(backend, plan, sink, {}, options);
  return result;
}

}  // namespace phaseline
