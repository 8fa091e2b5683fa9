#include <atomic>
#include <physics/pipeline/retrieve.hpp>

#include "record.hpp"

using namespace phaseline;
using units::keV, units::mm, units::um;

namespace {

struct Listener : Observer {
  void warn(const std::string& /*message*/) override {}
  void progress(int frames_done, int frames) override { finished = finished || frames_done == frames; }
  void status(const std::string& /*line*/) override {}
  [[nodiscard]] bool should_stop() const override { return impatient; }
  std::atomic<bool> finished = false;
  bool impatient = false;
};

SharedSource level(float value, Extent frame) {
  return std::make_shared<MemoryFrames>(Image::from(std::vector(frame.area(), value), frame));
}

}  // namespace

void use_retrieve(Backend& backend) {
  const Extent frame{24, 16};
  const Image radiographs = Image::from(bump(24, 32), frame);
  Retrieval plain{Method::paganin, 15.0 * keV, {{10.0 * mm}}, {um, um}, 100, 1e-8};
  plain.padded_size = Extent{96, 96};
  const auto show = [&](const char* name, const auto& change, double tolerance = 1e-4) {
    Retrieval retrieval = plain;
    change(retrieval);
    record_image(name, retrieve(backend, retrieval, radiographs), tolerance);
  };
  show("paganin", [](Retrieval&) {});
  show("generalized",
       [](Retrieval& r) { r.method = Method::generalized_paganin, r.quantity = Quantity::phase; });
  show("two materials", [](Retrieval& r) {
    r.method = Method::two_material,
    r.host = Host{{5e-7, 2e-9}, from_doubles({50}, {1, 1}, Precision::float64)};
  });
  show(
      "ctf",
      [](Retrieval& r) {
        r.method = Method::ctf, r.geometries = {{200.0 * mm}}, r.ctf = {1e-3, 0.1, true, false};
      },
      5e-4);
  show(
      "nonlinear",
      [](Retrieval& r) {
        r.method = Method::nonlinear, r.nonlinear = {2, 1e-4, true};
      },
      5e-4);
  show("unsharp", [](Retrieval& r) { r.unsharp = Unsharp{2, 0.4, Unsharp::Form::imagej}; });
  show("region", [](Retrieval& r) {
    r.padding = Border::constant, r.padding_value = 1, r.region = Region{{2, 1}, {9, 8}};
  });
  show("hardening", [](Retrieval& r) {
    r.hardening = {{0.5, 1.6}, {0.5, 0.4}}, r.precision = Precision::float64;
  });

  plain.corrections = {Average::median, true, {}, 0.5, 0.3, Region{{0, 0}, {3, 3}}};
  const Scan scan{std::make_shared<MemoryFrames>(radiographs),
                  {{level(1.1F, frame), 0}, {level(1.2F, frame), 1}},
                  level(0.1F, frame)};
  CHECK(inspect_levels(scan).empty() && !inspect_levels({level(3000, frame)}).empty());
  const RetrievalPlan plan(backend, plain, {scan});
  CHECK(plan.inputs() == 1 && plan.window.extent == frame && plan.retrieval.delta_beta == 100);
  const Image result(frame, PixelType::float32, 2);
  MemoryFrames sink(result);
  const RetrievalReport report = retrieve(backend, plan, {scan.projections}, sink);
  record_image("scan", result);
  record_all("report", report.frames_made, report.tally.repaired, report.tally.negative, report.tally.zingers,
             report.tally.clamped, report.tally.unrefined);
  CHECK(advice_on(report.tally).empty());
  DEFAULTS(RetrievalReport, tally, frames_made, fused);
  DEFAULTS(RunOptions, observer, timings, batch);

  plain.corrections = {};
  const RetrievalPlan corrected(backend, plain, frame);
  Listener listener;
  Timings timings;
  retrieve(backend, corrected, {scan.projections}, sink, {&listener, &timings, 1});
  CHECK(listener.finished && !timings.stages().empty());
  listener.impatient = true;
  CHECK_THROWS(std::runtime_error, retrieve(backend, corrected, {scan.projections}, sink, {&listener}))
}
