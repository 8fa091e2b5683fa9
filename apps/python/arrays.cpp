#include "apps/python/calls.hpp"

#include <dlpack/dlpack.h>

#include <map>

namespace phaseline::python {
namespace {

namespace py = pybind11;

PixelType type_named(const std::string& name) {
  for (const PixelType type : all_pixel_types) {
    if (name_of(type) == name) return type;
  }
  throw InputError("an array of ", name, " cannot be used; convert it to float32");
}

std::string spelling_of(DLDataType type) {
  static const std::map<int, std::string> kinds{{kDLInt, "int"},
                                                {kDLUInt, "uint"},
                                                {kDLFloat, "float"},
                                                {kDLBfloat, "bfloat"},
                                                {kDLComplex, "complex"}};
  return concat(kinds.contains(type.code) ? kinds.at(type.code) : "type", int{type.bits});
}

template <class Size>
Image view(void* pixels, Memory memory, const Size* shape, std::int64_t dimensions, PixelType type) {
  const auto fits = [](Size size) { return size > 0 && size <= std::numeric_limits<int>::max(); };
  require(dimensions == 3 && std::all_of(shape, shape + 3, fits), "expected frames with at least one pixel");
  const std::shared_ptr<void> borrowed(pixels, [](void* /*pixels*/) {});
  const Extent extent{static_cast<int>(shape[2]), static_cast<int>(shape[1])};
  return {borrowed, memory, extent, type, static_cast<int>(shape[0])};
}

}  // namespace

Image borrow(py::handle array) {
  if (PyCapsule_IsValid(array.ptr(), "dltensor") == 0) {
    const py::buffer_info buffer = array.cast<py::buffer>().request();
    return view(buffer.ptr, Memory::host, buffer.shape.data(), buffer.ndim,
                type_named(py::str(array.attr("dtype"))));
  }
  const DLTensor& tensor =
      static_cast<DLManagedTensor*>(PyCapsule_GetPointer(array.ptr(), "dltensor"))->dl_tensor;
  return view(static_cast<char*>(tensor.data) + tensor.byte_offset, Memory::device, tensor.shape, tensor.ndim,
              type_named(spelling_of(tensor.dtype)));
}

py::buffer_info buffer_of(const Image& image) {
  const std::string code =
      py::str(py::module_::import("numpy").attr("dtype")(name_of(image.type())).attr("char"));
  const auto item = static_cast<py::ssize_t>(size_of(image.type()));
  const std::vector<py::ssize_t> shape{image.frames(), image.height(), image.width()};
  const std::vector<py::ssize_t> strides{item * image.extent().area(), item * image.width(), item};
  return {image.data(), item, is_complex(image.type()) ? "Z" + lowercase(code) : code, 3, shape, strides};
}

}  // namespace phaseline::python
