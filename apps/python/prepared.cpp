// The operations that keep their plans between calls. On a GPU's arrays they only queue work.
#include <utility>
#include "apps/python/arrays.hpp"
#include "apps/python/calls.hpp"
#include "apps/settings/step_text.hpp"
#include "core/filters/branches.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;
using app::JobOptions;

class Prepared {
 public:
  explicit Prepared(const JobOptions& options) : options_(options) {
    call(options, [&](const JobOptions& own) { device_ = own.wake_device().get(); });
  }
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

  [[nodiscard]] Backend& backend() const { return *device_.backend; }
  [[nodiscard]] const std::string& description() const { return device_.description; }

 protected:
  ~Prepared() = default;
  [[nodiscard]] const JobOptions& options() const { return options_; }

  /// Calls work(first, count) for runs of frames, between which Ctrl-C is heard.
  void in_runs(int frames, int run, bool is_long, const std::function<void(int, int)>& work) const {
    call(
        options_,
        [&](const JobOptions& own) {
          for (int first = 0; first < frames && !own.run.observer->should_stop(); first += run)
            work(first, std::min(run, frames - first));
        },
        is_long);
  }

 private:
  JobOptions options_;
  app::Device device_;
};

class PreparedRetrieval final : public Prepared {
 public:
  /// The request's projections only give the size of the frames.
  PreparedRetrieval(const py::dict& arguments, int batch, const JobOptions& options)
      : Prepared(options), batch_(batch) {
    call(options, [&, request = request_from(arguments)](const JobOptions& own) {
      app::RetrievalData data = app::gather(request, own.overrides);
      data.settings.retrieval.precision = own.precision;
      plan_.emplace(backend(), data.settings.retrieval, data.scans);
      retriever_.emplace(backend(), *plan_, batch);
      for (const app::Words& messages : {data.warnings, advice_on(plan_->retrieval)}) own.warn(messages);
    });
  }

  [[nodiscard]] std::pair<int, int> output_shape() const {
    return {plan_->window.extent.height, plan_->window.extent.width};
  }

  void run(const py::list& arrays, py::handle result) {
    std::vector<Image> inputs;
    for (const py::handle array : arrays) inputs.push_back(borrow(array));
    const Image out = borrow(result);
    const bool on_host = out.memory() == Memory::host;
    const bool refines = plan_->retrieval.method == Method::nonlinear;
    in_runs(out.frames(), on_host || refines ? 1 : batch_, on_host || refines, [&](int first, int count) {
      std::vector<Image> frames(inputs.size());
      std::ranges::transform(inputs, frames.begin(),
                             [&](const Image& input) { return input.slice(first, count); });
      on_host ? retriever_->run_from_host(frames, first, out.slice(first, count))
              : retriever_->run(frames, first, out.slice(first, count));
    });
    if (!refines) return;
    call(
        options(),
        [&](const JobOptions& own) {
          kernels::Tally tally = retriever_->tally();
          tally.unrefined -= std::exchange(unrefined_, tally.unrefined);
          own.warn(advice_on(tally));
        },
        false);
  }

 private:
  int batch_;
  std::optional<RetrievalPlan> plan_;
  std::optional<Retriever> retriever_;
  kernels::Tally::Count unrefined_ = 0;
};

class PreparedFilter final : public Prepared {
 public:
  PreparedFilter(const app::Words& steps, const py::list& arrays, const std::string& dtype,
                 const JobOptions& options)
      : Prepared(options), branches_(backend(), chains_, nullptr) {
    std::vector<Image> images;
    for (const py::handle array : arrays)
      images.push_back(Image::from(to_doubles(borrow(array)), borrow(array).extent()));
    const app::ReadChain read = app::read_chain(steps, dtype, options.precision, images);
    if (!read.radius_maps.empty())
      throw InputError("radius-map names a file; for an array, use adaptive:output=radius");
    chains_ = {read.chain};
  }

  /// Height, width, channels and type.
  [[nodiscard]] py::tuple output_format(int height, int width, int channels) const {
    const FrameFormat format = chains_[0].output_format({{width, height}, PixelType::float32, channels});
    return py::make_tuple(format.extent.height, format.extent.width, format.channels, name_of(format.type));
  }

  void run(py::handle array, int channels, py::handle result) {
    const Image in = borrow(array);
    const Image out = borrow(result);
    const FrameFormat format = Picture{in, channels}.format();
    const bool in_place = in.memory() == backend().memory();
    in_runs(in.frames(), 1, in.memory() == Memory::host, [&](int index, int /*count*/) {
      if (!in_place)
        return backend().copy(branches_.run({in.frame(index), channels})[0].pixels, out.frame(index));
      if (!resident_ || resident_->input_format() != format) resident_.emplace(backend(), chains_[0], format);
      resident_->run(in.frame(index), out.frame(index));
    });
    if (!in_place) backend().wait();
  }

 private:
  std::vector<Chain> chains_;
  Branches branches_;
  std::optional<FilterChain> resident_;
};

class PreparedPropagator final : public Prepared {
 public:
  PreparedPropagator(const std::string& settings, const JobOptions& options) : Prepared(options) {
    app::Node flags = flags_from(settings);
    pixel_ = app::Field(flags)["pixel_size"].positive_lengths();
    kind_ = static_cast<Propagator>(app::Field(flags)["propagator"].choice({"fresnel", "angular_spectrum"}));
  }

  void run(py::handle array, py::handle result, const std::string& settings) {
    app::Node flags = flags_from(settings);
    const auto energy = app::Field(flags)["energy"].positive<Energy>();
    const auto distance = app::Field(flags)["distance"].quantity<Length>();
    const Image in = borrow(array);
    const Image out = borrow(result);
    in_runs(in.frames(), 1, in.memory() == Memory::host, [&](int index, int /*count*/) {
      if (wave_.extent() != in.extent() || wave_.type() != in.type()) {
        propagator_.emplace(backend(), in.extent(), pixel_, precision_for(in.type()), kind_);
        wave_ = backend().allocate(in.extent(), in.type(), 1);
      }
      const Image wave = out.memory() == Memory::device ? out.frame(index) : wave_;
      backend().copy(in.frame(index), wave);
      propagator_->run(wave, energy, distance);
      backend().copy(wave, out.frame(index));
      if (out.memory() == Memory::host) backend().wait();
    });
  }

 private:
  Lengths pixel_;
  Propagator kind_;
  std::optional<WavePropagator> propagator_;
  Image wave_;
};

template <class Operation>
py::class_<Operation> bind_operation(py::module_& module, const char* name) {
  return py::class_<Operation>(module, name)
      .def("run", &Operation::run)
      .def("hand_over",
           [](const Operation& self, std::uintptr_t stream) { self.backend().hand_over(stream); })
      .def_property_readonly("stream", [](const Operation& self) { return self.backend().stream(); })
      .def_property_readonly("device", [](const Operation& self) { return self.description(); });
}

}  // namespace

void bind_prepared(py::module_& module) {
  bind_operation<PreparedRetrieval>(module, "Retrieval")
      .def(py::init<const py::dict&, int, const JobOptions&>())
      .def_property_readonly("output_shape", &PreparedRetrieval::output_shape);
  bind_operation<PreparedFilter>(module, "Filter")
      .def(py::init<const app::Words&, const py::list&, const std::string&, const JobOptions&>())
      .def("output_format", &PreparedFilter::output_format);
  bind_operation<PreparedPropagator>(module, "Propagator")
      .def(py::init<const std::string&, const JobOptions&>());
}

}  // namespace phaseline::python
