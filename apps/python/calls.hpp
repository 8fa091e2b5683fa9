// How Python calls the library: without the GIL, open to Ctrl-C, and with warnings as Python's own.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "apps/jobs/job.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::python {

/// Runs `work` with these options and an observer. Long work gets a thread of its own, so that this one can
/// answer signals; work that only queues kernels does not.
void call(app::JobOptions options, const std::function<void(const app::JobOptions&)>& work,
          bool is_long = true);

/// A map in JSON, as if its keys had been flags.
app::Node flags_from(const std::string& json);

/// From the dict that the Python side builds. It borrows the arrays.
app::RetrievalRequest request_from(const pybind11::dict& request);

/// A path, or the text of an experiment.
app::DocumentSource document_from(const std::pair<std::string, std::string>& path_and_text);

void bind_prepared(pybind11::module_& module);

}  // namespace phaseline::python
