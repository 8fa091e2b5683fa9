#include "apps/python/calls.hpp"

#include <utility>

namespace phaseline::python {
namespace {

namespace py = pybind11;
using app::Node;

Node node_from(py::handle value, const app::Origin& origin, std::string key) {
  Node node = Node::scalar("", origin, std::move(key));
  if (value.is_none()) {
    node.kind = Node::Kind::null;
  } else if (py::isinstance<py::dict>(value)) {
    node.kind = Node::Kind::map;
    for (const auto& [name, entry] : value.cast<py::dict>())
      node.put(node_from(entry, origin, py::str(name)));
  } else if (py::isinstance<py::list>(value)) {
    node.kind = Node::Kind::list;
    for (const py::handle entry : value) node.children.push_back(node_from(entry, origin, ""));
  } else if (py::hasattr(value, "dtype")) {
    node.kind = Node::Kind::array;
    node.array = borrow(value);
  } else if (py::isinstance<py::bool_>(value)) {
    node.text = value.cast<bool>() ? "true" : "false";
  } else {
    node.text = py::isinstance<py::bytes>(value) ? value.cast<std::string>() : std::string(py::str(value));
  }
  return node;
}

}  // namespace

void Listener::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(message);
}

void Listener::call(const std::function<void()>& work, bool is_long) {
  stopped_ = false;
  warnings_.clear();
  std::optional<py::error_already_set> signal;
  {
    const py::gil_scoped_release released;
    std::future<void> done = std::async(is_long ? std::launch::async : std::launch::deferred, work);
    while (!signal && done.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
      const py::gil_scoped_acquire held;
      if (PyErr_CheckSignals() != 0) signal.emplace();
    }
    stopped_ = signal.has_value();
    signal ? done.wait() : done.get();
  }
  if (signal) throw std::move(*signal);
  for (const std::string& message : warnings_)
    py::module_::import("phaseline._values").attr("warn")(py::bytes(message));
}

Node arguments_from(const py::dict& keywords) {
  Node arguments;
  for (const auto& [keyword, value] : keywords) {
    const std::string name = py::str(keyword);
    arguments.put(node_from(value, {app::Origin::Kind::keyword, name}, name));
  }
  return arguments;
}

py::object to_python(const app::Json& value) {
  if (value.is_object()) {
    py::dict members;
    for (const auto& [key, member] : value.items()) members[py::str(key)] = to_python(member);
    return members;
  }
  if (value.is_array()) {
    py::list entries;
    for (const app::Json& entry : value) entries.append(to_python(entry));
    return entries;
  }
  if (value.is_string()) return py::str(value.get<std::string>());
  if (value.is_boolean()) return py::bool_(value.get<bool>());
  if (value.is_number_float()) return py::float_(value.get<double>());
  if (value.is_number_unsigned()) return py::int_(value.get<std::uint64_t>());
  if (value.is_number()) return py::int_(value.get<std::int64_t>());
  return py::none();
}

}  // namespace phaseline::python
