#include "apps/python/arrays.hpp"

#include <dlpack/dlpack.h>
#include <pybind11/stl.h>

#include <cstring>
#include <map>

#include "apps/python/calls.hpp"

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

/// Frames, rows and columns.
using Shape = std::array<int, 3>;

Image view(void* pixels, Memory memory, Shape shape, PixelType type) {
  const std::shared_ptr<void> borrowed(pixels, [](void* /*pixels*/) {});
  return {borrowed, memory, {shape[2], shape[1]}, type, shape[0]};
}

}  // namespace

Image borrow(py::handle array) {
  if (!py::isinstance<py::tuple>(array)) {
    return view(array.cast<py::buffer>().request().ptr, Memory::host, array.attr("shape").cast<Shape>(),
                type_named(py::str(array.attr("dtype"))));
  }
  const auto [capsule, shape] = array.cast<std::pair<py::capsule, Shape>>();
  const DLTensor& tensor = capsule.get_pointer<DLManagedTensor>()->dl_tensor;
  return view(static_cast<char*>(tensor.data) + tensor.byte_offset, Memory::device, shape,
              type_named(spelling_of(tensor.dtype)));
}

SharedSource frames_of(py::handle lent, Listener* listener) {
  if (!lent.attr("stack").is_none()) return std::make_shared<MemoryFrames>(borrow(lent.attr("stack")));
  const auto [frames, height, width] = lent.attr("shape").cast<Shape>();
  const FrameFormat format{{width, height}, type_named(py::str(lent.attr("dtype")))};
  require(listener != nullptr, "this array must lie in memory");
  return make_row_source(frames, format, [lent, listener](int index, int first_row, const Image& rows) {
    listener->ask_caller([&] {
      const py::object read = lent.attr("read_rows")(index, first_row, rows.height());
      const Image pixels = borrow(read);
      require(pixels.extent() == rows.extent(), "an array gave other rows than its shape promises");
      std::memcpy(rows.data(), pixels.data(), rows.bytes());
    });
  });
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
