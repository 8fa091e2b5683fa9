// phaseline._core. The package's Python files are what users call.
#include "apps/commands/command.hpp"
#include "apps/python/calls.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/experiment_file.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

py::object to_array(const Image& image) { return py::module_::import("numpy").attr("asarray")(image); }

/// The facts of its summary, the details, and the images.
py::tuple run(const std::string& command, const py::dict& keywords) {
  const std::vector<app::CommandKind> kinds = app::commands::all();
  const auto kind = std::ranges::find(kinds, command, &app::CommandKind::name);
  if (kind == kinds.end()) throw py::key_error(command);
  Listener listener;
  const app::Invocation invocation(*kind, arguments_from(keywords), {.run = {.observer = &listener}});
  app::Summary summary;
  listener.call([&] { summary = invocation.run(); });
  py::list images;
  for (const auto& [name, image] : summary.images) {
    if (!image.empty()) images.append(py::make_tuple(name, to_array(image)));
  }
  return py::make_tuple(to_python(app::tidy(summary.facts)), to_python(summary.details), images);
}

/// The stack and its number of channels.
py::tuple read(const app::Words& names, const std::string& raw, const std::string& layout) {
  Image stack;
  int channels = 1;
  Listener listener;
  listener.call([&] {
    const app::Input input = app::open_input(names, {.raw = app::read_raw_format(raw)}, layout);
    const FrameSource& source = *input.recording.stored;
    for (const std::string& note : input.recording.notes) listener.warn(note);
    stack = Image(source.format().stored_extent(), source.format().type, source.frames());
    channels = source.format().channels;
    for (int index = 0; index < source.frames() && !listener.should_stop(); ++index)
      source.read_into(index, stack.frame(index));
  });
  return py::make_tuple(to_array(stack), channels);
}

/// For each command, and under "running" for all, the rows that are keywords: name, annotation and help.
py::dict keywords() {
  using enum app::Form::Kind;
  const std::map<app::Form::Kind, std::string> annotations{
      {boolean, "bool | None"}, {whole, "int | None"}, {word, "str | None"}};
  const auto describe = [&](const app::Options& rows) {
    py::list list;
    for (const app::Option& row : rows) {
      const std::string annotation =
          annotations.contains(row.form.kind) ? annotations.at(row.form.kind) : "Any";
      if (row.is_in_python && row.flag.empty()) list.append(py::make_tuple(row.name, annotation, row.help));
    }
    return list;
  };
  py::dict tables(py::arg("running") = describe(app::JobOptions().options()));
  for (const app::CommandKind& kind : app::commands::all())
    tables[py::str(kind.name)] = describe(kind.make()->options());
  return tables;
}

void bind_errors(py::module_& module) {
  py::register_exception<InputError>(module, "InputError", PyExc_ValueError).doc() =
      "A value, a key or a file is wrong.";
  py::register_exception<OutputError>(module, "OutputError", PyExc_OSError).doc() =
      "A result could not be stored.";
  py::register_exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError).doc() =
      "The GPU failed, or is absent.";
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const MemoryError& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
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
  module.def("run", python::run).def("read", python::read).def("keywords", python::keywords);
  module.def("schema", [] { return python::to_python(app::tidy(app::experiment_schema())); });
  python::bind_errors(module);
  python::bind_prepared(module);
}
