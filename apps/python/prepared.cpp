// The operations that keep their plans between calls. On a GPU's arrays they only queue work.
#include <utility>

#include "apps/commands/retrieve/retrieve.hpp"
#include "apps/python/arrays.hpp"
#include "apps/python/calls.hpp"
#include "apps/python/current_context.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/steps.hpp"
#include "apps/settings/types.hpp"
#include "core/filters/branches.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/fit/forward_model.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

void read_keywords(const py::dict& keywords, const app::Options& rows) {
  app::Node arguments = arguments_from(keywords);
  app::read_arguments(arguments, rows);
}

/// The Python side lets one thread in at a time.
class Prepared {
 public:
  Prepared(const py::dict& keywords, const py::object& progress)
      : keywords_(keywords), listener_(progress), job_({.run = {.observer = &listener_}}) {
    read_keywords(keywords, job_.options());
    call([&] { backend_ = &job_.backend(); });
  }

  virtual ~Prepared() = default;

  [[nodiscard]] Backend& backend() const { return *backend_; }

 protected:
  [[nodiscard]] const app::Job& job() const { return job_; }
  void call(const std::function<void()>& work, bool is_long = true) { listener_.call(work, is_long); }

  /// Calls work(first, count) for runs of frames, between which Ctrl-C is heard.
  void in_runs(int frames, int run, bool is_long, const std::function<void(int, int)>& work) {
    const auto all = [&] {
      for (int first = 0; first < frames && !listener_.should_stop(); first += run) {
        const int count = std::min(run, frames - first);
        work(first, count);
        listener_.progress(first + count, frames);
      }
    };
    call(all, is_long);
  }

  /// The input; or a copy, if the result would overwrite it.
  [[nodiscard]] Image apart_from(const Image& result, const Image& input) const {
    const auto start = [](const Image& image) { return std::bit_cast<std::uintptr_t>(image.data()); };
    if (start(input) >= start(result) + result.bytes() || start(result) >= start(input) + input.bytes())
      return input;
    const Image copy = input.memory() == Memory::host
                           ? Image(input.extent(), input.type(), input.frames())
                           : backend().allocate(input.extent(), input.type(), input.frames());
    backend().copy(input, copy);
    backend().wait();
    return copy;
  }

 private:
  /// They hold the arrays that the settings borrow.
  py::dict keywords_;
  Listener listener_;
  app::Job job_;
  Backend* backend_ = nullptr;
};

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
    Planes planes{{width, height}, channels};
    for (const Step& step : chains_[0].steps) planes = after_step(step, planes);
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

class PreparedModel final : public Prepared {
 public:
  /// The inputs only give the size of the frames.
  PreparedModel(const py::dict& keywords, const py::object& progress) : Prepared(keywords, progress) {
    app::RetrievalRequest request{.only_gives_size = true};
    read_keywords(keywords, request.options(Presence::required));
    call([&] {
      const app::RetrievalData data = app::gather(request, job().overrides, job().precision, job().threads);
      const Retrieval& retrieval = data.settings.retrieval;
      require(retrieval.padding == Border::edge || retrieval.padding == Border::periodic,
              "the model's padding is edge or none");
      const HologramSetup setup(retrieval, data.window().extent);
      model_.emplace(backend(), setup, retrieval.padding == Border::periodic);
      maps_ = backend().allocate(setup.frame, real_type(setup.precision), setup.maps());
      gradient_ = backend().allocate(setup.frame, maps_.type(), setup.maps());
      images_ = backend().allocate(setup.frame, maps_.type(), setup.count());
      if (!retrieval.knows_thickness()) return;
      const double delta = retrieval.is_pure_phase() ? retrieval.pure_phase_delta.value_or(0)
                                                     : retrieval.delta_beta * retrieval.beta.value_or(0);
      phase_per_um_ = -2 * kernels::pi * delta * in(units::um, wavelength_of(retrieval.energy));
    });
  }

  [[nodiscard]] int distances() const { return images_.frames(); }
  [[nodiscard]] std::optional<double> phase_per_um() const { return phase_per_um_; }

  /// Each object has its maps, and an image for each distance.
  void run(py::handle maps, py::handle images) {
    const Image in = borrow(maps);
    const Image out = borrow(images);
    for_each_object(in, [&](int index) {
      model_->forward(maps_, images_);
      backend().copy(images_, of_object(out, images_, index));
    });
  }

  void adjoint(py::handle maps, py::handle weights, py::handle gradient) {
    const Image in = borrow(weights);
    const Image out = borrow(gradient);
    for_each_object(borrow(maps), [&](int index) {
      backend().copy(of_object(in, images_, index), images_);
      model_->adjoint(maps_, images_, gradient_);
      backend().copy(gradient_, of_object(out, gradient_, index));
    });
  }

 private:
  static Image of_object(const Image& all, const Image& one, int index) {
    return all.slice(index * one.frames(), one.frames());
  }

  void for_each_object(const Image& maps, const std::function<void(int)>& work) {
    const bool on_host = maps.memory() == Memory::host;
    in_runs(maps.frames() / maps_.frames(), 1, on_host, [&](int index, int /*count*/) {
      backend().copy(of_object(maps, maps_, index), maps_);
      work(index);
      if (on_host) backend().wait();
    });
  }

  std::optional<ForwardModel> model_;
  Image maps_;
  Image gradient_;
  Image images_;
  std::optional<double> phase_per_um_;
};

using KeepsContext = py::call_guard<KeptContext>;

template <class Operation, class... More>
py::class_<Operation, Prepared> bind_operation(py::module_& module, const char* name) {
  return py::class_<Operation, Prepared>(module, name)
      .def(py::init<const py::dict&, const py::object&, More...>(), KeepsContext())
      .def("run", &Operation::run, KeepsContext());
}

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
  bind_operation<PreparedModel>(module, "Model")
      .def("adjoint", &PreparedModel::adjoint, KeepsContext())
      .def_property_readonly("distances", &PreparedModel::distances)
      .def_property_readonly("phase_per_um", &PreparedModel::phase_per_um);
}

}  // namespace phaseline::python
