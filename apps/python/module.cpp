// phaseline._core. The package's Python files are what users call.
#include "apps/commands/command.hpp"
#include "apps/python/arrays.hpp"
#include "apps/python/calls.hpp"
#include "apps/scans/inputs.hpp"
#include "core/io/preview.hpp"
#include "physics/optics/geometry.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

py::object to_array(const Image& image) { return py::module_::import("numpy").attr("asarray")(image); }

/// The facts of its summary, the details, and the images.
py::tuple run(const std::string& command, const py::dict& keywords, const py::object& progress,
              bool shows_report) {
  const std::vector<app::CommandKind> kinds = app::commands::all();
  const auto kind = std::ranges::find(kinds, command, &app::CommandKind::name);
  if (kind == kinds.end()) throw py::key_error(command);
  Listener listener(progress);
  const app::Invocation invocation(*kind, arguments_from(keywords, &listener),
                                   {.run = {.observer = &listener}, .shows_report = shows_report});
  app::Summary summary;
  listener.call([&] { summary = invocation.run(); });
  py::list images;
  for (const auto& [name, image] : summary.images) {
    if (!image.empty()) images.append(py::make_tuple(name, to_array(image)));
  }
  return py::make_tuple(to_python(app::tidy(summary.facts)), to_python(summary.details), images);
}

/// The stack, its number of channels, and what its values are.
py::tuple read(const app::Words& names, const std::string& raw, const std::string& layout) {
  Image stack;
  int channels = 1;
  io::Description description;
  Listener listener;
  listener.call([&] {
    const app::Input input = app::open_input(names, {.raw = app::read_raw_format(raw)}, layout);
    const FrameSource& source = *input.recording.stored;
    for (const std::string& note : input.recording.notes) listener.warn(note);
    stack = Image(source.format().stored_extent(), source.format().type, source.frames());
    channels = source.format().channels;
    description = io::description_of(input.recording);
    // A raw scan states the detector's pixel.
    if (io::Acquisition& own = description.acquisition;
        own.pixel_size && own.distance && own.source_distance) {
      const double magnification = Geometry{*own.distance, own.source_distance}.magnification();
      own.pixel_size = {own.pixel_size->x / magnification, own.pixel_size->y / magnification};
    }
    if (input.recording.value_range) description.unit = "levels";
    for (int index = 0; index < source.frames() && !listener.should_stop(); ++index) {
      source.read_into(index, stack.frame(index));
      listener.progress(index + 1, source.frames());
    }
  });
  return py::make_tuple(to_array(stack), channels, to_python(app::tidy(app::to_json(description))));
}

/// A frame, its quantity, its unit, and its pixel in µm along x and y.
using ShownFrame = std::tuple<py::object, std::string, std::string, std::optional<std::array<double, 2>>>;

/// A PNG of them side by side.
py::bytes draw(const std::vector<ShownFrame>& frames) {
  std::vector<Image> pictures;
  for (const auto& [frame, quantity, unit, pixel_um] : frames) {
    io::Description description{quantity, unit};
    if (pixel_um)
      description.acquisition.pixel_size = {(*pixel_um)[0] * units::um, (*pixel_um)[1] * units::um};
    pictures.push_back(io::draw_preview(borrow(frame), description));
  }
  return io::encode_png(io::side_by_side(pictures));
}

void raise_as(py::handle type, const std::exception& error) {
  PyErr_SetObject(type.ptr(), in_keywords(error.what()).ptr());
}

template <class Error>
void bind_error(py::module_& module, const char* name, PyObject* base, const char* meaning) {
  // The module keeps it alive.
  static const py::handle type = py::exception<Error>(module, name, base);
  type.doc() = meaning;
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      raise_as(type, error);
    }
  });
}

void bind_errors(py::module_& module) {
  bind_error<InputError>(module, "InputError", PyExc_ValueError, "A value, a key or a file is wrong.");
  bind_error<OutputError>(module, "OutputError", PyExc_OSError, "A result could not be stored.");
  bind_error<DeviceError>(module, "DeviceError", PyExc_RuntimeError, "The GPU failed, or is absent.");
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const MemoryError& error) {
      raise_as(PyExc_MemoryError, error);
    }
  });
}

}  // namespace
}  // namespace phaseline::python

PYBIND11_MODULE(_core, module) {
  using namespace phaseline;
  module.attr("version") = PHASELINE_VERSION;
  pybind11::class_<Image>(module, "Image", pybind11::buffer_protocol()).def_buffer([](Image& image) {
    return python::buffer_of(image);
  });
  module.def("run", python::run).def("read", python::read).def("draw", python::draw);
  module.def("abandon", [](pybind11::handle object) { object.inc_ref(); });
  python::bind_tables(module);
  python::bind_errors(module);
  python::bind_prepared(module);
  python::bind_model(module);
}
