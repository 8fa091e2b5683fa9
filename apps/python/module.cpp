// phaseline._core. The package's Python files translate arguments for it, and are what users call.
#include "apps/commands/check_job.hpp"
#include "apps/commands/filter/filter_job.hpp"
#include "apps/commands/lookups.hpp"
#include "apps/commands/retrieve/retrieve_job.hpp"
#include "apps/commands/simulate/simulate_job.hpp"
#include "apps/commands/tune/tune_job.hpp"
#include "apps/commands/validate/validate_job.hpp"
#include "apps/python/arrays.hpp"
#include "apps/python/calls.hpp"
#include "apps/report/assets.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/sweep.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;
using app::JobOptions;
using app::Words;
using Document = std::pair<std::string, std::string>;
using Text = const std::string&;

/// Runs a job that gives a summary, and returns that as JSON.
std::string summary_of(const JobOptions& options, const std::function<app::Summary(const JobOptions&)>& job) {
  std::string json;
  call(options, [&](const JobOptions& own) { json = job(own).to_json(); });
  return json;
}

JobOptions make_options(Text device, Text precision, int threads, const Words& overrides, bool overwrite,
                        bool resume) {
  app::Node name{.kind = app::Node::Kind::scalar, .text = precision, .origin = "--precision"};
  if (threads < 0 || threads > 4096)
    throw InputError("--threads: must be a whole number from 1 to 4096, not '", threads, "'");
  return {device,    static_cast<Precision>(app::Field(name).choice({"single", "double"})),
          threads,   overrides,
          overwrite, resume};
}

py::object image_or_none(const Image& image) { return image.empty() ? py::none() : py::cast(image); }

py::dict simulate_arrays(const Document& experiment, bool converge, const JobOptions& options) {
  app::SimulationInMemory result;
  call(options, [&](const JobOptions& own) {
    result = app::simulate_in_memory({.experiment = document_from(experiment), .converge = converge}, own);
  });
  py::list distances;
  for (const Simulated& one : result.distances)
    distances.append(
        py::make_tuple(one.projections, image_or_none(one.flats), image_or_none(one.darks), one.truth));
  using py::literals::operator""_a;
  return py::dict("distances"_a = distances, "materials"_a = result.materials,
                  "experiment"_a = result.experiment, "summary"_a = result.summary.to_json());
}

Image retrieve_array(const py::dict& arguments, const JobOptions& options) {
  const app::RetrievalRequest request = request_from(arguments);
  Image result;
  call(options, [&](const JobOptions& own) { result = app::retrieve_in_memory(request, own); });
  return result;
}

std::pair<Image, int> read_array(const Words& names) {
  std::pair<Image, int> result;
  call({}, [&](const JobOptions& own) {
    const app::Input input = app::open_input(names);
    const FrameSource& source = *input.recording.stored;
    own.warn(input.recording.notes);
    result = {Image(source.format().stored_extent(), source.format().type, source.frames()),
              source.format().channels};
    for (int index = 0; index < source.frames() && !own.run.observer->should_stop(); ++index)
      source.read_into(index, result.first.frame(index));
  });
  return result;
}

/// For each map of an experiment that has been read, the keys that its reader knows.
void list_known_keys(const app::Node& node, const py::tuple& path, py::dict& keys) {
  if (!node.known_keys.empty() && node.has_value()) keys[path] = node.known_keys;
  int index = 0;
  for (const app::Node& child : node.children) {
    const py::object step = node.kind == app::Node::Kind::map ? py::cast(child.key) : py::cast(index++);
    list_known_keys(child, path + py::make_tuple(step), keys);
  }
}

py::dict known_keys(const Document& experiment) {
  app::Node root = document_from(experiment).load();
  app::read_experiment(app::Field(root));
  app::read_validation(app::Field(root)["validation"]);
  py::dict keys;
  list_known_keys(root, py::tuple(), keys);
  return keys;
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

void bind_jobs(py::module_& module) {
  module.def("simulate_arrays", simulate_arrays);
  module.def("simulate", [](const Document& experiment, Text output, Text format, const Words& save,
                            bool converge, const JobOptions& options) {
    return summary_of(options, [&](const JobOptions& own) {
      return app::run_simulate({document_from(experiment), output, format, save, converge}, own);
    });
  });
  module.def("retrieve_array", retrieve_array);
  module.def("retrieve", [](const py::dict& arguments, Text output, Text format, const JobOptions& options) {
    return summary_of(options, [&, request = request_from(arguments)](const JobOptions& own) {
      return app::run_retrieve(request, output, format, own);
    });
  });
  module.def("validate", [](const Document& experiment, Text output, const Words& sweeps,
                            std::optional<int> seeds, Text max_rmse, const JobOptions& options) {
    app::Node limit{.kind = app::Node::Kind::scalar, .text = max_rmse, .origin = "--max-rmse"};
    const app::ValidationRequest request{
        document_from(experiment), output, sweeps, seeds,
        max_rmse.empty() ? std::nullopt : std::optional(app::read_error_limit(app::Field(limit)))};
    return summary_of(options,
                      [&](const JobOptions& own) { return app::run_validate(request, own).summary; });
  });
  module.def("tune", [](const py::dict& arguments, Text output, Text estimate, Text series,
                        const JobOptions& options) {
    return summary_of(options, [&, request = request_from(arguments)](const JobOptions& own) {
      return app::run_tune({request, output, estimate, series}, own);
    });
  });
  module.def("filter", [](const Words& inputs, Text output, const Words& steps, Text dtype, Text format,
                          const JobOptions& options) {
    return summary_of(options, [&](const JobOptions& own) {
      return app::run_filter({inputs, {{output, steps}}, dtype, format}, own);
    });
  });
  module.def("check", [](const Document& experiment, const JobOptions& options) {
    return summary_of(options,
                      [&](const JobOptions& own) { return app::run_check(document_from(experiment), own); });
  });
}

void bind_lookups(py::module_& module) {
  module.def("material", [](Text name, Text settings) {
    return app::describe_material(name, flags_from(settings)).to_json();
  });
  module.def("info", [](Text name, Text reference) {
    return summary_of({}, [&](const JobOptions& own) {
      return name.empty() ? app::describe_installation() : app::describe_input(name, reference, own);
    });
  });
  module.def("read", read_array);
  module.def("schema", [] { return app::assets::experiment_schema_json; });
  module.def("known_keys", known_keys);
  module.def("retrieval_keys", [] {
    Words keys;
    for (const app::SettingHelp& setting : app::retrieval_settings()) keys.emplace_back(setting.key);
    return keys;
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
  pybind11::class_<app::JobOptions>(module, "Options").def(pybind11::init(&python::make_options));
  python::bind_errors(module);
  python::bind_jobs(module);
  python::bind_lookups(module);
  python::bind_prepared(module);
}
