#include "core/backend.hpp"

#include "core/error.hpp"

namespace phaseline {

void Backend::copy(const Image& from, const Image& to) {
  to.require(to.memory(), from.extent(), from.type());
  require(from.frames() == to.frames(), "cannot copy ", counted(from.frames(), "frame"), " to ", to.frames());
  require(memory() != Memory::host || (from.memory() == Memory::host && to.memory() == Memory::host),
          "the CPU back end cannot reach an image on a GPU; download it with the back end that made it");
  if (from.data() != to.data()) copy_bytes(from.data(), to.data(), from.bytes());
}

kernels::Sums Backend::total_of(std::span<const kernels::Sums> parts) {
  kernels::Sums total{};
  for (const kernels::Sums& part : parts) {
    for (std::size_t term = 0; term < total.size(); ++term) total[term] += part[term];
  }
  return total;
}

Image upload(Backend& backend, const Image& image) {
  if (image.empty() || image.memory() == backend.memory()) return image;
  Image resident = backend.allocate(image.extent(), image.type(), image.frames());
  backend.copy(image, resident);
  backend.wait();
  return resident;
}

Image download(Backend& backend, const Image& image) {
  Image host = image;
  if (image.memory() != Memory::host) {
    host = Image(image.extent(), image.type(), image.frames());
    backend.copy(image, host);
  }
  backend.wait();
  return host;
}

Image upload_factors(Backend& backend, const std::vector<std::complex<double>>& factors,
                     Precision precision) {
  return with_real(precision, [&]<class Real>(Real) {
    return upload_table(backend, std::vector<std::complex<Real>>(factors.begin(), factors.end()));
  });
}

kernels::Tally DeviceTally::read() const { return *download(*backend_, storage_).data<kernels::Tally>(); }

}  // namespace phaseline
