#include "apps/python/calls.hpp"

#include "apps/python/arrays.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

class Listener final : public Observer {
 public:
  void warn(const std::string& message) override {
    const std::scoped_lock lock(mutex_);
    warnings_.push_back(message);
  }
  [[nodiscard]] bool should_stop() const override { return stopped_; }
  void stop() { stopped_ = true; }
  [[nodiscard]] const app::Words& warnings() const { return warnings_; }

 private:
  std::mutex mutex_;
  app::Words warnings_;
  std::atomic<bool> stopped_ = false;
};

SharedSource frames_of(py::handle array) {
  return array.is_none() ? nullptr : std::make_shared<MemoryFrames>(borrow(array));
}

}  // namespace

void call(app::JobOptions options, const std::function<void(const app::JobOptions&)>& work, bool is_long) {
  Listener listener;
  options.run.observer = &listener;
  std::optional<py::error_already_set> signal;
  {
    const py::gil_scoped_release released;
    std::future<void> done = std::async(is_long ? std::launch::async : std::launch::deferred, work, options);
    while (!signal && done.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
      const py::gil_scoped_acquire held;
      if (PyErr_CheckSignals() != 0) signal.emplace();
    }
    if (signal) listener.stop();
    signal ? done.wait() : done.get();
  }
  if (signal) throw std::move(*signal);
  for (const std::string& message : listener.warnings())
    py::module_::import("phaseline._translate").attr("warn")(py::bytes(message));
}

app::Node flags_from(const std::string& json) {
  app::Node flags = app::parse_yaml(json, "--settings");
  const std::function<void(app::Node&, const std::string&)> attribute = [&](app::Node& node,
                                                                            const std::string& flag) {
    node.origin = flag;
    for (app::Node& child : node.children) attribute(child, flag);
  };
  for (app::Node& flag : flags.children) attribute(flag, "--" + replace_all(flag.key, "_", "-"));
  return flags;
}

app::DocumentSource document_from(const std::pair<std::string, std::string>& path_and_text) {
  return {path_and_text.first, path_and_text.second};
}

app::RetrievalRequest request_from(const py::dict& request) {
  app::RetrievalRequest result{request["inputs"].cast<app::Words>(),
                               flags_from(request["settings"].cast<std::string>()),
                               document_from(request["config"].cast<std::pair<std::string, std::string>>())};
  result.simulated.text = request["simulated"].cast<std::string>();
  for (const py::handle arrays : request["scans"]) {
    Scan& scan =
        result.in_memory.emplace_back(Scan{frames_of(arrays["projections"]), {}, frames_of(arrays["darks"])});
    if (const SharedSource flats = frames_of(arrays["flats"])) scan.flats = {{flats, 0}};
  }
  return result;
}

}  // namespace phaseline::python
