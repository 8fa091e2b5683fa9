// What a retrieval does for any method: a method of the test's own takes pairs of frames and gives two
// images.
#include "core/kernels/image_kernels.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

class SumAndDifference final : public Solver {
 public:
  explicit SumAndDifference(Backend& queue) : queue_(&queue) {}

  void run(const Corrected& in, const Image& out) override {
    for (int output = 0; output < 2; ++output) {
      queue_->launch<kernels::Combine>(out.frame(output), 1.0, in.frames.frame(0), output == 0 ? 1.0 : -1.0,
                                       in.frames.frame(1));
    }
  }
  [[nodiscard]] kernels::Tally tally() const override { return {}; }

 private:
  Backend* queue_;
};

PreparedMethod prepare_pairs(Backend& /*backend*/, const Retrieval& /*retrieval*/,
                             const FilterSpec& /*grid*/) {
  return {[](Backend& queue, int /*batch*/) { return std::make_unique<SumAndDifference>(queue); }};
}

const RetrievalMethod pairs{.name = "pairs",
                            .reach = paganin_reach,
                            .prepare = prepare_pairs,
                            .advice = near_field_advice,
                            .group = [](const Retrieval&) { return 2; },
                            .outputs =
                                [](const Retrieval&) {
                                  return std::vector<NamedOutput>{{"sum"}, {"difference"}};
                                }};

TEST_CASE("a method may take groups of corrected frames and give several outputs", "[retrieval]") {
  constexpr Extent size{12, 9};
  const Retrieval retrieval{
      .energy = 20.0 * keV, .geometries = {{}}, .pixel_size = {um, um}, .delta_beta = 1};
  const Image raw = random_image(size, 1, 2, 1, Precision::float32, 6);
  const auto flat = [&](float level) {
    return std::make_shared<MemoryFrames>(Image::from(std::vector<float>(size.area(), level), size));
  };
  // The flat rises from 2 to 7, so each frame of a group has its own.
  const Scan scan{std::make_shared<MemoryFrames>(raw), {{flat(2), 0}, {flat(7), 5}}};
  const RetrievalPlan plan(backend(), retrieval, {scan}, pairs);

  Values expected;
  for (int first = 0; first < 6; first += 2) {
    const Values a = values_of(raw.frame(first));
    const Values b = values_of(raw.frame(first + 1));
    for (const double sign : {1, -1}) {
      for (std::size_t i = 0; i < a.size(); ++i)
        expected.push_back(a[i] / (2 + first) + sign * b[i] / (3 + first));
    }
  }
  for (const int batch : {1, 2, 5}) {
    const Image out(size, PixelType::float32, 6);
    MemoryFrames sink(out);
    CHECK(retrieve(backend(), plan, {scan.projections}, sink, {.batch = batch}).frames_made == 6);
    CHECK(max_difference(values_of(out), expected) < 1e-6);
  }
  const Image out(size, PixelType::float32, 6);
  Retriever(backend(), plan, 1).run_from_host({raw}, 0, out);
  CHECK(max_difference(values_of(out), expected) < 1e-6);
  CHECK_REFUSED(static_cast<void>(plan.images_from(5)), "takes 2 frames at a time, and there are 5");
}

TEST_CASE("a program's parameters of a method are held to their lower bounds", "[retrieval]") {
  Retrieval retrieval{.energy = 20.0 * keV, .geometries = {{cm}}, .pixel_size = {um, um}, .delta_beta = 100};
  retrieval.ctf.alpha_low = 0;
  retrieval.nonlinear.tv_weight = -1;
  CHECK(refusal([&] { validate(retrieval, {8, 8}); }) == "<>");
  retrieval.method = Method::ctf;
  CHECK_REFUSED(validate(retrieval, {8, 8}), "ctf_alpha_low must be above 0");
  retrieval.method = Method::nonlinear;
  CHECK_REFUSED(validate(retrieval, {8, 8}), "tv_weight must be at least 0");
}

}  // namespace
}  // namespace phaseline::test
