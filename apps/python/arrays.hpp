// Python's arrays as the library's images and frames.
#pragma once

#include <pybind11/pybind11.h>

#include "core/frames.hpp"

namespace phaseline::python {

/// The pixels, not copied, of a contiguous 3-D host array, or of a GPU's DLPack capsule paired with its three
/// sizes. They stay the caller's.
Image borrow(pybind11::handle array);

class Listener;

/// The frames of a `Lent`, which must outlive them. Without a listener, they must lie in memory.
SharedSource frames_of(pybind11::handle lent, Listener* listener);

/// How Python reads a host image. The arrays of pybind11 before 2.12 are wrong with NumPy 2.
pybind11::buffer_info buffer_of(const Image& image);

}  // namespace phaseline::python
