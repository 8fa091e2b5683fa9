// The option tables and experiment files as Python's values, from which its keywords and classes derive.
#include "apps/commands/command.hpp"
#include "apps/python/calls.hpp"
#include "apps/settings/experiment_file.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;
using app::Form;
using app::Json;

/// A form with a name is described once, in `named`, and elsewhere stands as that name.
class FormWriter {
 public:
  Json write(const Form& form) {
    if (form.name.empty()) return spelt_out(form);
    if (!named.contains(form.name)) {
      named[form.name] = nullptr;  // Taken, for a form that contains itself.
      Json own = spelt_out(form);
      named[form.name] = std::move(own);
    }
    return form.name;
  }

  Json write(const app::Key& key) {
    return {{"name", key.name},
            {"form", write(key.form)},
            {"help", key.help},
            {"default", key.usual},
            {"required", key.is_required}};
  }

  Json write(const app::Options& rows) {
    Json list = Json::array();
    for (const app::Option& row : rows) {
      Json& entry = list.emplace_back(write(app::key_of(row)));
      entry["is_keyword"] = row.is_in_python && row.flag.empty();
      entry["flag"] = app::flag_of(row) + (row.may_be_off ? ",--no-" + app::flag_of(row).substr(2) : "");
      entry["group"] = row.group;
    }
    return list;
  }

  Json named = Json::object();

 private:
  Json spelt_out(const Form& form) {
    static const app::Words kinds{"boolean", "whole", "number",     "text",   "path",    "word",
                                  "list",    "map",   "dictionary", "either", "anything"};
    Json parts = Json::array();
    for (const Form& part : form.parts) parts.push_back(write(part));
    Json keys = Json::array();
    for (const app::Key& key : form.keys ? form.keys() : std::vector<app::Key>{}) keys.push_back(write(key));
    return {{"kind", kinds.at(static_cast<std::size_t>(form.kind))},
            {"name", form.name},
            {"placeholder", form.placeholder},
            {"pattern", form.pattern},
            {"words", form.words},
            {"parts", parts},
            {"keys", keys}};
  }
};

/// The experiment's form, and the rows of each command, with those of all under "running".
py::object tables() {
  FormWriter writer;
  Json all{{"experiment", writer.write(app::experiment_form())}};
  all["commands"]["running"] = writer.write(app::JobOptions().options());
  for (const app::CommandKind& kind : app::commands::all()) {
    all["commands"][kind.name] = writer.write(kind.make()->options());
    all["purposes"][kind.name] = kind.purpose;
  }
  all["named"] = writer.named;
  return to_python(all);
}

/// Dicts, lists and texts.
py::object to_values(const app::Node& node) {
  using enum app::Node::Kind;
  if (node.kind == null) return py::none();
  if (node.kind == scalar) return py::module_::import("os").attr("fsdecode")(py::bytes(node.text));
  py::dict members;
  py::list entries;
  for (const app::Node& child : node.children) {
    if (node.kind == map) {
      members[py::str(child.key)] = to_values(child);
    } else {
      entries.append(to_values(child));
    }
  }
  return node.kind == map ? py::object(members) : py::object(entries);
}

}  // namespace

void bind_tables(py::module_& module) {
  module.def("tables", tables);
  module.def("schema", [] { return to_python(app::tidy(app::experiment_schema())); });
  module.def("load_yaml", [](const std::string& path) { return to_values(app::load_yaml(path)); });
  module.def("parse_yaml", [](const std::string& text) {
    return to_values(app::parse_yaml(text, {.name = "experiment"}));
  });
  module.def("to_yaml",
             [](const py::dict& document) { return py::bytes(app::to_yaml(arguments_from(document))); });
}

}  // namespace phaseline::python
