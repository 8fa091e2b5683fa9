// From slices on a back end to a sink.
#pragma once

#include "core/backend.hpp"
#include "core/frames.hpp"
#include "core/runtime/progress.hpp"
#include "core/runtime/threads.hpp"
#include "physics/tomography/spectra.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline {

struct SliceOutput {
  FrameSink* sink;
  int size;
  /// Of the field of view.
  double radius;
  /// From the projections' unit for each pixel to the slices' own.
  double scale;
  SliceStorage storage;
};

class SliceWriter {
 public:
  /// `batch` is the most slices that one call will bring.
  SliceWriter(Backend& queue, SliceOutput output, int batch, Timings* timings);

  /// Stores those that the sink lacks, as its frames from `first` on. It waits for the queue.
  void write(kernels::Planes<const float> slices, int first, int count);
  /// Its first step alone: queues their conversion into an image on the back end.
  void finish(kernels::Planes<const float> slices, const Image& out);
  [[nodiscard]] kernels::Tally tally() const { return tally_.read(); }

 private:
  /// A file takes far longer to write than a slice to make, so each of the queue's threads writes its own.
  struct Courier {
    std::unique_ptr<Backend> queue;
    Image staging;
  };

  void deliver(const Image& slice, int index, Courier& courier);

  Backend* queue_;
  SliceOutput output_;
  Timings* timings_;
  DeviceTally tally_;
  Image finished_;
  ThreadPool pool_;
  std::vector<Courier> couriers_;
};

}  // namespace phaseline
