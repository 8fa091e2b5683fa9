// Arrays between Python and the library, without a copy. The Python side has made them contiguous and 3-D.
#pragma once

#include <pybind11/pybind11.h>

#include "core/image.hpp"

namespace phaseline::python {

/// The pixels of a host array, or of a DLPack capsule from a GPU. They stay the caller's.
Image borrow(pybind11::handle array);

/// How Python reads a host image. The arrays of pybind11 before 2.12 are wrong with NumPy 2.
pybind11::buffer_info buffer_of(const Image& image);

}  // namespace phaseline::python
