#include <core/error.hpp>

#include "record.hpp"

using namespace phaseline;

template <class... Kinds>
constexpr bool are_errors = (std::is_base_of_v<Error, Kinds> && ...);

void use_error() {
  static_assert(std::is_base_of_v<std::runtime_error, Error>);
  static_assert(are_errors<InputError, OutputError, DeviceError, MemoryError, Interrupted>);
  CHECK(std::string(InputError("frame ", 3, " of ", 2.5, std::string(" um")).what()) == "frame 3 of 2.5 um");
}
