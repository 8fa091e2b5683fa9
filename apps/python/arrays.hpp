// Arrays between Python and the library, without a copy. The Python side has made them contiguous and 3-D.
#pragma once

#include <pybind11/numpy.h>

#include "core/image.hpp"

namespace phaseline::python {

/// The pixels of a host array, or of a DLPack capsule from a GPU. They stay the caller's.
Image borrow(pybind11::handle array);

/// A NumPy array that shares a host image.
pybind11::array to_array(const Image& image);

}  // namespace phaseline::python
