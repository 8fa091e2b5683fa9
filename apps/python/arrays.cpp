#include "apps/python/arrays.hpp"

#include "core/error.hpp"

namespace phaseline::python {
namespace {

namespace py = pybind11;

/// The layout of DLPack's DLTensor, with which every "dltensor" capsule starts.
struct DlpackTensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t dimensions;
  std::uint8_t kind;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

PixelType type_named(const std::string& name) {
  for (int type = 0; type < pixel_type_count; ++type) {
    if (name_of(static_cast<PixelType>(type)) == name) return static_cast<PixelType>(type);
  }
  throw InputError("an array of ", name, " cannot be used; convert it to float32");
}

template <class Size>
Image view(void* pixels, Memory memory, const Size* shape, std::int64_t dimensions, PixelType type) {
  const auto fits = [](Size size) { return size > 0 && size <= std::numeric_limits<int>::max(); };
  if (dimensions != 3 || !std::all_of(shape, shape + 3, fits))
    throw InputError("expected frames with at least one pixel");
  return {std::shared_ptr<void>(pixels, [](void* /*borrowed*/) {}),
          memory,
          {static_cast<int>(shape[2]), static_cast<int>(shape[1])},
          type,
          static_cast<int>(shape[0])};
}

}  // namespace

Image borrow(py::handle array) {
  if (PyCapsule_IsValid(array.ptr(), "dltensor") == 0) {
    const py::buffer_info buffer = array.cast<py::buffer>().request();
    return view(buffer.ptr, Memory::host, buffer.shape.data(), buffer.ndim,
                type_named(py::str(array.attr("dtype"))));
  }
  const auto& tensor = *static_cast<const DlpackTensor*>(PyCapsule_GetPointer(array.ptr(), "dltensor"));
  static constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  return view(static_cast<char*>(tensor.data) + tensor.byte_offset, Memory::device, tensor.shape,
              tensor.dimensions,
              type_named(concat(tensor.kind < kinds.size() ? kinds[tensor.kind] : "type", int{tensor.bits})));
}

py::buffer_info buffer_of(const Image& image) {
  static constexpr std::array formats{"b", "B", "h", "H", "i", "I", "q", "Q", "e", "f", "d", "Zf", "Zd"};
  const auto item = static_cast<py::ssize_t>(size_of(image.type()));
  return {image.data(),
          item,
          formats[static_cast<int>(image.type())],
          3,
          {image.frames(), image.height(), image.width()},
          {item * image.extent().area(), item * image.width(), item}};
}

}  // namespace phaseline::python
