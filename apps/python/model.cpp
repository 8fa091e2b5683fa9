// The forward model and its adjoint, for phaseline.torch.
#include "apps/python/arrays.hpp"
#include "apps/python/prepared.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "physics/retrieval/fit/forward_model.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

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

}  // namespace

void bind_model(py::module_& module) {
  bind_operation<PreparedModel>(module, "Model")
      .def("adjoint", &PreparedModel::adjoint, KeepsContext())
      .def_property_readonly("distances", &PreparedModel::distances)
      .def_property_readonly("phase_per_um", &PreparedModel::phase_per_um);
}

}  // namespace phaseline::python
