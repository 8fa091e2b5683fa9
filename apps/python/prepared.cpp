// Retrieval, filters and propagation, prepared once for many calls.
#include "apps/python/prepared.hpp"

#include <utility>

#include "apps/commands/retrieve/retrieve.hpp"
#include "apps/python/arrays.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/steps.hpp"
#include "apps/settings/types.hpp"
#include "core/filters/branches.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

class PreparedRetrieval final : public Prepared {
 public:
  /// The inputs only give the size of the frames.
  PreparedRetrieval(const py::dict& keywords, const py::object& progress, int batch)
      : Prepared(keywords, progress), batch_(batch) {
    app::RetrievalRequest request{.only_gives_size = true};
    read_keywords(keywords, request.options(Presence::required));
    call([&] {
      const app::RetrievalData data = app::gather(request, job().overrides, job().precision, job().threads);
      if (!is_differential(data.settings.retrieval.method))
        require_one_for_one(data.settings.retrieval, "a Retriever, or an array on a GPU,");
      outputs_ = app::describe_outputs(data);
      plan_.emplace(backend(), data.settings.retrieval, data.scans);
      retriever_.emplace(backend(), *plan_, batch, job().run.observer);
      for (const app::Words& messages : {data.warnings, advice_on(plan_->retrieval)}) job().warn(messages);
    });
  }

  [[nodiscard]] std::pair<int, int> output_shape() const {
    return {plan_->window.extent.height, plan_->window.extent.width};
  }

  [[nodiscard]] int images_from(int frames) const { return plan_->images_from(frames); }
  [[nodiscard]] int group() const { return plan_->group; }
  [[nodiscard]] py::object outputs() const { return to_python(outputs_); }

  void run(const py::list& arrays, py::handle result) {
    const Image out = borrow(result);
    std::vector<Image> inputs;
    for (const py::handle array : arrays) inputs.push_back(apart_from(out, borrow(array)));
    const bool on_host = out.memory() == Memory::host;
    const bool refines = plan_->method->is_iterative;
    const int run = group() * (on_host || refines ? 1 : batch_);
    in_runs(inputs[0].frames(), run, on_host || refines, [&](int first, int count) {
      std::vector<Image> frames = inputs;
      for (Image& part : frames) part = part.slice(first, count);
      const Image results = out.slice(images_from(first), images_from(count));
      on_host ? retriever_->run_from_host(frames, first, results) : retriever_->run(frames, first, results);
    });
    if (const app::Words advice = advice_on(retriever_->take_reports()); !advice.empty())
      call([&] { job().warn(advice); }, false);
    if (!refines) return;
    kernels::Tally tally;
    call([&] { tally = retriever_->tally(); }, false);
    tally.unrefined -= std::exchange(unrefined_, tally.unrefined);
    call([&] { job().warn(advice_on(tally)); }, false);
  }

 private:
  int batch_;
  app::Json outputs_;
  std::optional<RetrievalPlan> plan_;
  std::optional<Retriever> retriever_;
  kernels::Tally::Count unrefined_ = 0;
};

class PreparedFilter final : public Prepared {
 public:
  PreparedFilter(const py::dict& keywords, const py::object& progress)
      : Prepared(keywords, progress), branches_(backend(), chains_, nullptr) {
    app::Node arguments = arguments_from(keywords);
    const app::Field dtype = app::Field(arguments)["dtype"];
    const std::list<app::Node>& steps = arguments.find("steps")->children;
    const auto type = dtype ? std::optional(app::real_pixel_type().read(dtype)) : std::nullopt;
    const app::ChainSettings read = app::read_chain({steps.begin(), steps.end()}, type, job().precision);
    require(read.radius_maps.empty(), "radius-map names a file; for an array, use adaptive:output=radius");
    chains_ = {read.chain};
  }

  /// Height, width, channels and type.
  [[nodiscard]] py::tuple output_format(int height, int width, int channels) const {
    const FrameFormat format = chains_[0].output_format({{width, height}, PixelType::float32, channels});
    return py::make_tuple(format.extent.height, format.extent.width, format.channels, name_of(format.type));
  }

  /// The result's pixel in those of the input, along x and y, and whether its values keep their meaning.
  [[nodiscard]] py::tuple effect(int height, int width, int channels) const {
    const Planes planes = app::after_chain(chains_[0], {{width, height}, channels});
    return py::make_tuple(planes.pixel_x, planes.pixel_y, planes.keeps_quantity);
  }

  void run(py::handle array, int channels, py::handle result) {
    const Image out = borrow(result);
    const Image in = apart_from(out, borrow(array));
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
  PreparedPropagator(const py::dict& keywords, const py::object& progress) : Prepared(keywords, progress) {
    read_keywords(keywords, {{"pixel_size", pixel_, app::lengths(positive), "", Presence::required},
                             {"propagator", kind_, app::propagator(), ""}});
  }

  void run(py::handle array, py::handle result, const py::dict& keywords) {
    Energy energy;
    Length distance;
    read_keywords(keywords, {{"energy", energy, app::quantity<Energy>(positive), "", Presence::required},
                             {"distance", distance, app::quantity<Length>(), "", Presence::required}});
    const Image out = borrow(result);
    const Image given = borrow(array);
    const Image in = given.data() == out.data() ? given : apart_from(out, given);  // It works in place.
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
  Propagator kind_ = Propagator::fresnel;
  std::optional<WavePropagator> propagator_;
  Image wave_;
};

}  // namespace

void bind_prepared(py::module_& module) {
  py::class_<Prepared>(module, "Prepared")
      .def(
          "hand_over", [](const Prepared& self, std::uintptr_t stream) { self.backend().hand_over(stream); },
          KeepsContext())
      .def(
          "wait", [](const Prepared& self) { self.backend().wait(); },
          py::call_guard<KeptContext, py::gil_scoped_release>())
      .def_property_readonly("stream", [](const Prepared& self) { return self.backend().stream(); });
  bind_operation<PreparedRetrieval, int>(module, "Retrieval")
      .def("images_from", &PreparedRetrieval::images_from)
      .def_property_readonly("group", &PreparedRetrieval::group)
      .def_property_readonly("outputs", &PreparedRetrieval::outputs)
      .def_property_readonly("output_shape", &PreparedRetrieval::output_shape);
  bind_operation<PreparedFilter>(module, "Filter")
      .def("output_format", &PreparedFilter::output_format)
      .def("effect", &PreparedFilter::effect);
  bind_operation<PreparedPropagator>(module, "Propagator");
}

}  // namespace phaseline::python
