#include <core/cpu/cpu_backend.hpp>

#include "record.hpp"

using namespace phaseline;

void use_cpu_backend() {
  const std::unique_ptr<Backend> backend = make_cpu_backend();
  CHECK(backend->memory() == Memory::host && backend->stream() == 0 && make_cpu_backend(2)->threads() == 2);
  CHECK(upload(*backend, Image({2, 2}, PixelType::uint8)).size() == 4);
}
