// The operations that keep their plans between calls. On a GPU's arrays they only queue work.
#pragma once

#include "apps/python/calls.hpp"
#include "apps/python/current_context.hpp"

namespace phaseline::python {

inline void read_keywords(const pybind11::dict& keywords, const app::Options& rows) {
  app::Node arguments = arguments_from(keywords);
  app::read_arguments(arguments, rows);
}

/// The Python side lets one thread in at a time.
class Prepared {
 public:
  Prepared(const pybind11::dict& keywords, const pybind11::object& progress)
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
    Image copy = input.memory() == Memory::host
                     ? Image(input.extent(), input.type(), input.frames())
                     : backend().allocate(input.extent(), input.type(), input.frames());
    backend().copy(input, copy);
    backend().wait();
    return copy;
  }

 private:
  /// They hold the arrays that the settings borrow.
  pybind11::dict keywords_;
  Listener listener_;
  app::Job job_;
  Backend* backend_ = nullptr;
};

using KeepsContext = pybind11::call_guard<KeptContext>;

template <class Operation, class... More>
pybind11::class_<Operation, Prepared> bind_operation(pybind11::module_& module, const char* name) {
  return pybind11::class_<Operation, Prepared>(module, name)
      .def(pybind11::init<const pybind11::dict&, const pybind11::object&, More...>(), KeepsContext())
      .def("run", &Operation::run, KeepsContext());
}

}  // namespace phaseline::python
