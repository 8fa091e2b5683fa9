#include "apps/python/calls.hpp"

#include <thread>
#include <utility>

#include "apps/python/arrays.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;
using app::Node;

Node node_from(py::handle value, const app::Origin& origin, std::string key, Listener* listener) {
  Node node = Node::scalar("", origin, std::move(key));
  if (value.is_none()) {
    node.kind = Node::Kind::null;
  } else if (py::isinstance<py::dict>(value)) {
    node.kind = Node::Kind::map;
    for (const auto& [name, entry] : value.cast<py::dict>())
      node.put(node_from(entry, origin, py::str(name), listener));
  } else if (py::isinstance<py::list>(value)) {
    node.kind = Node::Kind::list;
    for (const py::handle entry : value) node.children.push_back(node_from(entry, origin, "", listener));
  } else if (py::hasattr(value, "read_rows")) {
    node.kind = Node::Kind::array;
    node.text = py::str(value.attr("name"));
    node.array = frames_of(value, listener);
  } else if (py::isinstance<py::bool_>(value)) {
    node.text = value.cast<bool>() ? "true" : "false";
  } else if (py::isinstance<py::bytes>(value)) {
    node.text = value.cast<std::string>();
  } else {
    node.text = py::module_::import("os").attr("fsencode")(py::str(value)).cast<std::string>();
  }
  return node;
}

}  // namespace

void Listener::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(message);
}

void Listener::progress(int done, int all) {
  const std::scoped_lock lock(mutex_);
  done_of_all_ = {done, all};
}

std::pair<int, int> Listener::done_of_all() {
  const std::scoped_lock lock(mutex_);
  return done_of_all_;
}

void Listener::ask_caller(const std::function<void()>& task) {
  std::future<void> done;
  {
    const std::scoped_lock lock(mutex_);
    done = tasks_.emplace_back(task).get_future();
  }
  changed_.notify_one();
  done.get();
}

bool Listener::serve() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  while (std::chrono::steady_clock::now() < deadline) {
    std::packaged_task<void()> task;
    {
      const py::gil_scoped_release released;
      std::unique_lock lock(mutex_);
      changed_.wait_until(lock, deadline, [this] { return has_ended_ || !tasks_.empty(); });
      if (tasks_.empty()) return !has_ended_;
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    task();
  }
  return true;
}

void Listener::attend() {
  const py::object meter = py::module_::import("phaseline._progress").attr("Meter")(progress_);
  try {
    while (serve()) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      meter.attr("update")(*py::cast(done_of_all()));
    }
    meter.attr("finish")(*py::cast(done_of_all()));
  } catch (const py::error_already_set&) {
    meter.attr("hide")();
    throw;
  }
}

void Listener::call(const std::function<void()>& work, bool is_long) {
  stopped_ = false;
  has_ended_ = false;
  warnings_.clear();
  done_of_all_ = {};
  if (is_long) {
    std::packaged_task<void()> task(work);
    std::future<void> done = task.get_future();
    const std::jthread thread([&] {
      task();
      const std::scoped_lock lock(mutex_);
      has_ended_ = true;
      changed_.notify_one();
    });
    try {
      attend();
    } catch (const py::error_already_set&) {
      stopped_ = true;
      while (serve()) {
      }
      throw;
    }
    done.get();
  } else {
    const py::gil_scoped_release released;
    work();
  }
  for (const std::string& message : warnings_)
    py::module_::import("phaseline._messages").attr("warn")(in_keywords(message));
}

py::object in_keywords(const std::string& message) {
  return py::module_::import("phaseline._messages")
      .attr("in_keywords")(py::bytes(message).attr("decode")("utf-8", "replace"));
}

Node arguments_from(const py::dict& keywords, Listener* listener) {
  Node arguments;
  for (const auto& [keyword, value] : keywords) {
    const std::string name = py::str(keyword);
    arguments.put(node_from(value, {app::Origin::Kind::keyword, name}, name, listener));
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
