#include <core/image.hpp>

#include "record.hpp"

using namespace phaseline;

void use_image() {
  using enum PixelType;
  for (const PixelType type : {int8, uint8, int16, uint16, int32, uint32, int64, uint64, float16, float32,
                               float64, complex64, complex128})
    record_all(std::string(name_of(type)), size_of(type), is_integer(type), is_complex(type),
               size_of(real_type(precision_for(type))));
  static_assert(pixel_type_of<Half>() == float16 && Half{.bits = 1}.bits == Half{1}.bits);
  static_assert(complex_type(Precision::float32) == complex64 && real_type(Precision::float64) == float64);

  const Region part{{1, 0}, {2, 3}};
  MEMBERS(Region, part, origin, extent);
  MEMBERS(Offset, part.origin, x, y);
  MEMBERS(Extent, part.extent, width, height);
  const Extent frame{4, 3};
  record_all("extents", frame.area(), frame.index(1, 2), frame.index(1, 2, 3), frame.contains(4, 0),
             part.lies_within(frame), centred({1, 2}, frame), Extent{}, Offset{});
  CHECK(part == Region{part} && to_text(frame) == "4 x 3");

  const Image stack = Image::from(bump(4, 9), frame);
  CHECK(stack.extent() == frame && stack.type() == float32 && stack.memory() == Memory::host);
  record_all("stack", stack.empty(), stack.size(), stack.bytes(), Image::bytes_for(frame, uint16, 5),
             *stack.row<float>(2));
  record_image("slice", stack.slice(1, 2));
  record_image("frame", stack.frame(2).reshaped({6, 2}));
  record_image("from_doubles", from_doubles({1, 2, 3, 5}, {2, 1}, Precision::float32));
  stack.require(Memory::host, frame, float32);
  CHECK_THROWS(std::runtime_error, stack.require(Memory::device, frame, float32))
  CHECK(stack.pixels<float>().data() == stack.data<float>() && stack.frame(0).data() == stack.data());
  CHECK(Image().empty() && Image(frame, int8).frames() == 1 && Image(frame, int8, 2).frames() == 2);
  CHECK(to_doubles(Image(std::make_shared<double>(7), Memory::host, {1, 1}, float64, 1))[0] == 7);
  CHECK(available_host_bytes() > 0);
}
