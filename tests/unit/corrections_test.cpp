// Flats, darks and bad pixels, and how a stack is run.
#include <atomic>

#include "physics/correction/correction_kernels.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "tests/support/experiments.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

constexpr Extent frame{40, 30};

/// At zero distance the filter does nothing, so the output is the corrected frame.
Retrieval correction_only() {
  return {.energy = 20.0 * keV,
          .geometries = {{0.0 * cm}},
          .pixel_size = {um, um},
          .delta_beta = 300,
          .quantity = Quantity::transmission};
}

template <class T>
SharedSource source_of(const Values& values) {
  return std::make_shared<MemoryFrames>(Image::from(std::vector<T>(values.begin(), values.end()), frame));
}

Values levels(const Values& one_for_each_frame) {
  Values values;
  for (const double level : one_for_each_frame) values.insert(values.end(), frame.area(), level);
  return values;
}

Values ramp(double scale = 1) {
  return tabulate(frame, [&](int x, int y) { return scale * (0.5 + 0.005 * x + 0.01 * y); });
}

struct Result {
  Values values;
  kernels::Tally tally;
};

Result run(const Retrieval& retrieval, const Scan& scan, RunOptions options = {}, Backend& on = backend()) {
  const RetrievalPlan plan(on, retrieval, {scan});
  const Image out(plan.window.extent, real_type(retrieval.precision), scan.projections->frames());
  MemoryFrames sink(out);
  const RetrievalReport report = retrieve(on, plan, {scan.projections}, sink, options);
  return {to_doubles(out), report.tally};
}

}  // namespace

TEST_CASE("flats and darks are averaged by mean or median, and no sum or difference overflows",
          "[corrections][sanitize]") {
  Retrieval retrieval = correction_only();
  const Scan scan{source_of<std::uint16_t>(levels({32850, 10})),
                  {{source_of<std::uint16_t>(levels({65535, 65535, 35535}))}},
                  source_of<std::uint16_t>(levels({165, 165, 465}))};
  const Result mean = run(retrieval, scan);
  CHECK(max_difference(mean.values, levels({32585.0 / 55270, 1e-6})) < 5e-7);
  CHECK(mean.tally.negative == 1200);
  retrieval.corrections.average = Average::median;
  CHECK(run(retrieval, scan).values[0] == Approx(0.5));
  CHECK(to_doubles(average_frames(*source_of<std::uint32_t>(levels({4e9, 4.2e9, 1, 4.1e9})), Average::median,
                                  2))[5] == 4.05e9);
}

TEST_CASE("flats from before and after the scan are interpolated", "[corrections][sanitize]") {
  Retrieval retrieval = correction_only();
  const Scan scan{source_of<float>(levels({600, 550, 500, 450, 400})),
                  {{source_of<float>(levels({1100})), 0}, {source_of<float>(levels({700})), 4}},
                  source_of<float>(levels({100}))};
  CHECK(max_difference(run(retrieval, scan, {.batch = 2}).values, levels({0.5, 0.5, 0.5, 0.5, 0.5})) < 5e-7);
  retrieval.corrections.interpolate_flats = false;
  CHECK(run(retrieval, scan).values[0] == Approx(0.625));
}

TEST_CASE("NaN, infinite and 0/0 pixels are repaired from their neighbours, and counted",
          "[corrections][pitfall]") {
  Retrieval retrieval = correction_only();
  retrieval.precision = GENERATE(Precision::float32, Precision::float64);
  Values counts = ramp(100);
  Values flat = levels({100});
  counts[frame.index(5, 5)] = std::nan("");
  counts[frame.index(20, 9)] = -HUGE_VAL;
  counts[frame.index(21, 20)] = 3e38;
  counts[frame.index(30, 12)] = flat[frame.index(30, 12)] = 0;
  const Result result = run(retrieval, {source_of<float>(counts), {{source_of<float>(flat)}}});
  CHECK(max_difference(result.values, ramp()) < 1e-6);
  CHECK(result.tally.repaired == 4);
  CHECK(run(retrieval, {source_of<float>(levels({std::nan("")}))}).values == levels({1}));
}

TEST_CASE("a column whose flat equals its dark is repaired and counted", "[corrections][pitfall]") {
  const Result result =
      run(correction_only(),
          {source_of<float>(ramp(100)),
           {{source_of<float>(tabulate(frame, [](int x, int) { return x == 7 ? 0 : 100; }))}}});
  CHECK(max_difference(result.values, ramp()) < 1e-6);
  CHECK(result.tally.repaired == 30);
  CHECK_REFUSED(
      run(correction_only(),
          {source_of<float>(ramp()), {{source_of<float>(levels({5}))}}, source_of<float>(levels({90}))}),
      "are the two exchanged");
}

TEST_CASE("the gaps of Pilatus and Eiger detectors are masked and filled",
          "[corrections][pitfall][sanitize]") {
  const auto with_gap = [](double mark) {
    Values counts = tabulate(frame, [](int x, int y) { return 500 + 5 * x + 10 * y; });
    std::fill_n(counts.begin() + frame.index(0, 10), 7 * frame.width, mark);
    return counts;
  };
  const SharedSource flat = source_of<float>(levels({1000}));
  for (const SharedSource& counts :
       {source_of<std::int32_t>(with_gap(-1)), source_of<std::int32_t>(with_gap(-2)),
        source_of<std::uint32_t>(with_gap(4294967295))}) {
    const Result result = run(correction_only(), {counts, {{flat}}});
    CHECK(max_difference(result.values, ramp()) < 1e-6);
    CHECK(result.tally.repaired == 280);
  }
}

TEST_CASE("negative pixels and filtered values are clamped and counted", "[corrections][pitfall]") {
  Retrieval retrieval = correction_only();
  retrieval.quantity = Quantity::attenuation;
  retrieval.precision = GENERATE(Precision::float32, Precision::float64);
  Values image = ramp();
  image[77] = -0.2;
  image[1199] = -1e-12;
  const Result result = run(retrieval, {source_of<float>(image)});
  CHECK(result.tally.negative == 2);
  CHECK(result.tally.clamped == 2);
  CHECK(result.values[77] == Approx(-std::log(1e-6)));
  CHECK(result.tally.range().high == Approx(-std::log(1e-6)));
  CHECK(result.tally.range().low == Approx(std::ranges::min(result.values)));
}

TEST_CASE("masked, dead and zinger pixels are replaced", "[corrections][sanitize]") {
  Values counts = ramp(1000);
  Values flat = levels({1000});
  Values mask = levels({0});
  counts[frame.index(4, 4)] = 900;
  mask[frame.index(4, 4)] = 255;
  counts[frame.index(15, 8)] = flat[frame.index(15, 8)] = 3;
  counts[frame.index(25, 20)] = 5000;
  Retrieval retrieval = correction_only();
  retrieval.corrections = {
      .mask = Image::from(mask, frame), .dead_pixel_fraction = 0.5, .zinger_threshold = 0.5};
  const Result result = run(retrieval, {source_of<float>(counts), {{source_of<float>(flat)}}});
  CHECK(max_difference(result.values, ramp()) < 0.0051);  // The median is one step along the ramp.
  CHECK(result.tally.repaired == 2);
  CHECK(result.tally.zingers == 1);
}

TEST_CASE("the median of nine is the fifth of them sorted", "[corrections]") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Values values = random_values(9, 0, 5, seed);
    if (seed % 2 == 0) std::ranges::transform(values, values.begin(), [](double v) { return std::floor(v); });
    const double median = kernels::median_around(values.data(), {3, 3}, 1, 1);
    std::ranges::sort(values);
    REQUIRE(median == values[4]);
  }
}

TEST_CASE("each frame is normalised to a region of empty beam", "[corrections][sanitize]") {
  Values frames = ramp(0.8);
  std::ranges::copy(ramp(1.3), std::back_inserter(frames));
  Retrieval retrieval = correction_only();
  retrieval.corrections.empty_beam = Region{{2, 3}, {5, 7}};
  Values expected = ramp(1 / 0.58);
  std::ranges::copy(ramp(1 / 0.58), std::back_inserter(expected));
  CHECK(max_difference(run(retrieval, {source_of<float>(frames)}).values, expected) < 1e-6);
}

TEST_CASE("batches, threads and regions change no value", "[corrections][pitfall]") {
  Retrieval retrieval = correction_only();
  retrieval.geometries = {{20.0 * cm}};
  const Scan scan{source_of<float>(random_values(7 * frame.area(), 0.5, 1, 1))};
  const Values whole = run(retrieval, scan, {.batch = 1}).values;
  for (const int batch : {2, 5, 64}) CHECK(run(retrieval, scan, {.batch = batch}).values == whole);
  CHECK(run(retrieval, scan, {}, *backend().fork(1)).values == whole);
  CHECK(run(retrieval, scan, {}, *backend().fork(16)).values == whole);
  retrieval.region = Region{{11, 7}, {9, 13}};
  const Values part = run(retrieval, scan).values;
  CHECK(max_difference({part.begin(), part.begin() + 117}, reference::crop(whole, frame, *retrieval.region)) <
        2e-7);
}

TEST_CASE("the batch shrinks, and workers drop out, until the work fits in memory",
          "[corrections][pitfall]") {
  struct Counter final : Worker {
    explicit Counter(std::vector<std::atomic<int>>& counts) : visits(&counts) {}
    void process(int first, int count) override {
      for (int i = first; i < first + count; ++i) (*visits)[i] += count <= 3 ? 1 : 100;
    }
    kernels::Tally finish() override { return {}; }
    std::vector<std::atomic<int>>* visits;
  };
  std::vector<std::atomic<int>> visits(50);
  std::atomic<int> room = 7;
  Workload workload{.frames = 50,
                    .is_pending = [](int index) { return index != 20; },
                    .batch = 12,
                    .make_worker = [&](Backend& /*queue*/, int batch) -> std::unique_ptr<Worker> {
                      if (batch > 3 || (room -= batch) < 0) throw MemoryError("full");
                      return std::make_unique<Counter>(visits);
                    }};
  run_workers(*backend().fork(4), workload, {});
  for (int index = 0; index < 50; ++index) CHECK(visits[index] == (index == 20 ? 0 : 1));
  CHECK_THROWS_AS(run_workers(backend(), workload, {}), MemoryError);
  CHECK_THROWS_AS(backend().allocate({1 << 24, 1 << 24}, PixelType::float32, 1), MemoryError);
}

TEST_CASE("raw counts without flats, and data past the logarithm, get a warning", "[corrections][pitfall]") {
  const auto warning_for = [](const Values& values) {
    return join(inspect_levels({source_of<float>(values)}), "");
  };
  const auto object = [](double inside, double outside) {
    return tabulate(frame, [&](int x, int) { return x < 24 ? inside : outside; });
  };
  CHECK_CONTAINS(warning_for(ramp(20000)), "raw counts");
  CHECK_CONTAINS(warning_for(object(0.4, 0)), "past -ln");
  CHECK_CONTAINS(warning_for(random_values(1200, -0.01, 0.01, 1)), "past -ln");
  CHECK(warning_for(object(0.05, 1)).empty());
  CHECK(warning_for(ramp()).empty());
  CHECK_CONTAINS(join(inspect_levels({source_of<float>(ramp()), {{source_of<float>(levels({30000}))}}}), ""),
                 "corrected already");
}

}  // namespace phaseline::test
