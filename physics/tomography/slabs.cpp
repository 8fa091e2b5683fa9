#include "physics/tomography/slabs.hpp"

#include "core/error.hpp"
#include "physics/tomography/back_projector.hpp"
#include "physics/tomography/gridding.hpp"

namespace phaseline {
namespace {

/// Some of the sink's frames.
struct Slab {
  int first;
  int count;
};

/// Calls make(slab) until the sink lacks nothing. A slab begins at an even slice, so that the same two always
/// share a transform. If the estimate was too high, as under `ulimit`, it goes on with smaller ones.
kernels::Tally for_each_slab(const SlabWork& work, std::size_t fitting, const auto& make) {
  const FrameSink& sink = *work.output.sink;
  const int all = work.slices.count;
  int most = static_cast<int>(std::clamp<std::size_t>(fitting, 2, all + 1)) / 2 * 2;
  kernels::Tally total;
  for (int next = 0; next < all;) {
    if (sink.has(next)) {
      ++next;
      continue;
    }
    const int first = next / 2 * 2;
    int end = std::min(first + most, all);
    while (sink.has(end - 1)) --end;
    end = std::min(kernels::round_up(end, 2), all);
    try {
      total.include(make(Slab{first, end - first}));
      next = end;
    } catch (const MemoryError&) {
      if (end - first <= 2) throw;
      most = kernels::round_up((end - first) / 2, 2);
    }
  }
  return total;
}

/// The progress of a step that takes a slab from one share of its work to another.
PartOfProgress progress_of(const SlabWork& work, Slab slab, double from, double to) {
  return PartOfProgress(work.options.observer, slab.first + from * slab.count, slab.first + to * slab.count,
                        work.slices.count);
}

/// Its unit of work is a pair of slices.
class GriddingWorker final : public Worker {
 public:
  GriddingWorker(Backend& queue, const GriddingPlan& plan, const RowStack& sinograms, const SlabWork& work,
                 Slab slab, int pairs)
      : queue_(&queue),
        sinograms_(&sinograms),
        slab_(slab),
        timings_(work.options.timings),
        gridder_(queue, plan, 2 * pairs),
        writer_(queue, work.output, 2 * pairs, timings_) {}

  void process(int first_pair, int pairs) override {
    const int first = 2 * first_pair;
    const int count = std::min(2 * pairs, slab_.count - first);
    kernels::Planes<const float> slices{};
    timed(timings_, "slices", *queue_, [&] { slices = gridder_.run(*sinograms_, first, count); });
    writer_.write(slices, slab_.first + first, count);
  }
  kernels::Tally finish() override { return writer_.tally(); }

 private:
  Backend* queue_;
  const RowStack* sinograms_;
  Slab slab_;
  Timings* timings_;
  Gridder gridder_;
  SliceWriter writer_;
};

}  // namespace

int slices_in_batch(const Backend& backend) {
  return backend.memory() == Memory::device ? 32 : reals_per_point(backend);
}

kernels::Tally grid_slabs(Backend& backend, Projections& projections, const SlabWork& work) {
  const int size = work.output.size;
  std::optional<GriddingPlan> plan;
  timed(work.options.timings, "plans", [&] { plan.emplace(backend, work.geometry, size, work.filter); });
  const std::size_t sinogram_bytes = RowStack::bytes_for({work.geometry.detector.width, 1}, plan->angles);
  const std::size_t slice_bytes =
      plan->bytes_per_slice() + Image::bytes_for({size, size}, work.output.storage.type, 1);

  return for_each_slab(work, work.memory / sinogram_bytes, [&](Slab slab) {
    PartOfProgress loading = progress_of(work, slab, 0, 0.5);
    const RowStack& sinograms =
        projections.load(work.geometry, work.slices.part(slab.first, slab.count), 0, plan->angles,
                         {&loading, work.options.timings, work.options.batch});
    const auto is_pending = [&](int pair) {
      const int first = slab.first + 2 * pair;
      return !work.output.sink->has(first) ||
             (2 * pair + 1 < slab.count && !work.output.sink->has(first + 1));
    };
    const auto make_worker = [&](Backend& queue, int pairs) {
      return std::make_unique<GriddingWorker>(queue, *plan, sinograms, work, slab, pairs);
    };
    const int pairs = kernels::divide_up(std::min(slab.count, slices_in_batch(backend)), 2);
    // One computes while another downloads or writes. Each spreads its work over its share of the threads.
    const Workload workload{
        .frames = kernels::divide_up(slab.count, 2),
        .is_pending = is_pending,
        .batch = pairs,
        .device_bytes = kernels::round_up(2 * pairs, reals_per_point(backend)) * slice_bytes,
        .most_gpu_workers = 3,
        .most_cpu_workers = 2,
        .make_worker = make_worker};
    PartOfProgress slicing = progress_of(work, slab, 0.5, 1);
    return run_workers(backend, workload, {&slicing});
  });
}

kernels::Tally back_project_slabs(Backend& backend, Projections& projections, const SlabWork& work) {
  const int size = work.output.size;
  const int angles = static_cast<int>(work.geometry.angles.size());
  Timings* timings = work.options.timings;
  BackProjector projector(backend, work.geometry, size, work.filter);
  const int batch = std::min(work.slices.count, slices_in_batch(backend));
  SliceWriter writer(backend, work.output, batch, timings);

  // Half of the memory is for the slab, and a quarter each for its projections before and after the filter.
  for_each_slab(
      work, work.memory / 2 / Image::bytes_for({size, size}, PixelType::float32, 1), [&](Slab slab) {
        const Rows rows = projector.begin(work.slices.part(slab.first, slab.count), work.memory / 4);
        const std::size_t frame_bytes = RowStack::bytes_for({work.geometry.detector.width, rows.count}, 1);
        const auto at_once =
            static_cast<int>(std::clamp<std::size_t>(work.memory / 4 / frame_bytes, 1, angles));
        PartOfProgress silent(work.options.observer);
        PartOfProgress progress = progress_of(work, slab, 0, 1);
        for (int first = 0; first < angles; first += at_once) {
          const RowStack& loaded =
              projections.load(work.geometry, rows, first, std::min(at_once, angles - first),
                               {&silent, timings, work.options.batch});
          for (int plane = 0; plane < loaded.planes(); plane += projector.batch()) {
            progress.heed_stop();
            const int count = std::min(projector.batch(), loaded.planes() - plane);
            timed(timings, "slices", [&] {
              projector.add(loaded, plane, first + plane, count);
              backend.wait();
            });
            progress.progress(first + plane + count, angles);
          }
        }
        kernels::Planes<const float> slices = projector.slices();
        for (int first = 0; first < slab.count; first += batch, slices.data += batch * slices.plane_pitch)
          writer.write(slices, slab.first + first, std::min(batch, slab.count - first));
        return kernels::Tally{};
      });
  return writer.tally();
}

}  // namespace phaseline
