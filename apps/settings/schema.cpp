#include <cmath>
#include <nlohmann/json.hpp>

#include "apps/settings/experiment_file.hpp"

namespace phaseline::app {
namespace {

class SchemaWriter {
 public:
  using Json = nlohmann::ordered_json;

  Json schema_of(const Form& form) {
    if (form.name.empty()) return spelt_out(form);
    if (!definitions.contains(form.name)) {
      definitions[form.name] = nullptr;  // Taken, for a form that contains itself.
      Json definition = spelt_out(form);
      definitions[form.name] = std::move(definition);
    }
    return {{"$ref", "#/$defs/" + form.name}};
  }

  Json definitions = Json::object();

 private:
  static Json bounded(Json schema, Bounds bounds) {
    if (std::isfinite(bounds.low)) schema[bounds.excludes_low ? "exclusiveMinimum" : "minimum"] = bounds.low;
    if (std::isfinite(bounds.high)) schema["maximum"] = bounds.high;
    return schema;
  }

  Json map_of_keys(const std::vector<Key>& keys) {
    Json schema{{"type", "object"}, {"additionalProperties", false}};
    for (const Key& key : keys) {
      Json& property = schema["properties"][key.name] = schema_of(key.form);
      if (!key.help.empty()) property["description"] = key.help;
      // A key with one possible word tells this map from its alternatives.
      if (key.form.words.size() == 1) schema["required"].push_back(key.name);
    }
    return schema;
  }

  Json spelt_out(const Form& form) {
    // YAML 1.1 takes 1e-6 for a string.
    constexpr std::string_view numeral = R"(^\s*[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$)";
    Json parts = Json::array();
    for (const Form& part : form.parts) parts.push_back(schema_of(part));
    switch (form.kind) {
      case Form::Kind::boolean: return {{"type", "boolean"}};
      case Form::Kind::whole: return bounded({{"type", "integer"}}, form.bounds);
      case Form::Kind::number:
        return bounded({{"type", Json::array({"number", "string"})}, {"pattern", numeral}}, form.bounds);
      case Form::Kind::text:
      case Form::Kind::path:
        if (form.pattern.empty()) return {{"type", "string"}};
        return {{"type", "string"}, {"pattern", form.pattern}};
      case Form::Kind::word: return {{"enum", form.words}};
      case Form::Kind::list: return {{"type", "array"}, {"items", parts[0]}};
      case Form::Kind::map: return map_of_keys(form.keys());
      case Form::Kind::dictionary: {
        Json schema{{"type", "object"}, {"additionalProperties", parts[0]}};
        for (const std::string& key : form.words) schema["properties"][key] = false;
        return schema;
      }
      case Form::Kind::either: return {{"anyOf", parts}};
      case Form::Kind::anything: break;
    }
    return Json::object();
  }
};

}  // namespace

nlohmann::ordered_json experiment_schema() {
  nlohmann::ordered_json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                                {"title", "phaseline experiment"},
                                {"description", "An X-ray phase-contrast experiment for phaseline"}};
  SchemaWriter writer;
  schema.update(writer.schema_of(experiment_form()));
  schema["$defs"] = writer.definitions;
  return schema;
}

}  // namespace phaseline::app
