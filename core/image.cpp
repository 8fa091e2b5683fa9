#include "core/image.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <fstream>

#include "core/error.hpp"
#include "core/kernels/pixels.hpp"

namespace phaseline {
namespace {

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  // Huge pages spare large images most of their page faults and, in column passes, their TLB misses.
  constexpr std::size_t huge_page = 2U << 20U;
  const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
  const std::size_t rounded = kernels::round_up(bytes, alignment);
  void* pixels = std::aligned_alloc(alignment, rounded);
  if (pixels == nullptr)
    throw MemoryError("out of host memory: cannot allocate ", format_bytes(static_cast<double>(bytes)));
  if (alignment == huge_page) madvise(pixels, rounded, MADV_HUGEPAGE);  // Only advice: failure is harmless.
  return {pixels, [](void* memory) { std::free(memory); }};
}

std::string describe(Memory memory, Extent extent, PixelType type) {
  return concat(to_text(extent), " ", name_of(type),
                memory == Memory::host ? " on the host" : " on the device");
}

/// The lowest memory limit on this process's control group and its parents; Slurm and containers set one.
std::size_t control_group_limit() {
  std::size_t lowest = std::numeric_limits<std::size_t>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    std::string folder = "/sys/fs/cgroup";
    for (const std::string& part : split(line.substr(3), '/')) {
      folder += "/" + part;
      std::size_t limit = 0;
      if (std::ifstream(folder + "/memory.max") >> limit) lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

}  // namespace

Image::Image(Extent extent, PixelType type, int frames)
    : Image(allocate_host(bytes_for(extent, type, frames)), Memory::host, extent, type, frames) {}

Image::Image(std::shared_ptr<void> pixels, Memory memory, Extent extent, PixelType type, int frames)
    : pixels_(std::move(pixels)), memory_(memory), extent_(extent), type_(type), frames_(frames) {}

std::size_t Image::bytes_for(Extent extent, PixelType type, int frames) {
  if (extent.width <= 0 || extent.height <= 0 || frames <= 0)
    throw InputError("an image cannot have ", counted(frames, "frame"), " of ", extent, " pixels");
  const double bytes = static_cast<double>(extent.area()) * frames * static_cast<double>(size_of(type));
  if (bytes > 0x1p52) throw MemoryError("out of memory: cannot allocate ", format_bytes(bytes));
  return static_cast<std::size_t>(bytes);
}

int Image::frames_in(std::size_t pixels, Extent extent) {
  const auto area = static_cast<std::size_t>(extent.area());
  if (area == 0 || pixels % area != 0)
    throw InputError("there is no whole number of ", extent, " frames in ", pixels, " values");
  return static_cast<int>(pixels / area);
}

Image Image::slice(int first, int count) const {
  if (first < 0 || count <= 0 || count > frames_ - first)
    throw InputError("cannot take ", counted(count, "frame"), " from frame ", first, " of ", frames_);
  std::byte* start = data<std::byte>() + extent_.index(0, 0, first) * size_of(type_);
  return {std::shared_ptr<void>(pixels_, start), memory_, extent_, type_, count};
}

void Image::require(Memory memory, Extent extent, PixelType type) const {
  if (memory != memory_ || extent != extent_ || type != type_) {
    throw InputError("expected an image of ", describe(memory, extent, type), ", not ",
                     describe(memory_, extent_, type_));
  }
}

std::vector<double> to_doubles(const Image& image) {
  image.require(Memory::host, image.extent(), image.type());
  if (is_complex(image.type())) throw InputError("expected a real image, not ", name_of(image.type()));
  std::vector<double> values(image.size());
  kernels::with_pixels(image.data(), image.type(), [&](const auto* pixels) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = kernels::to_real<double>(pixels[i]);
  });
  return values;
}

bool looks_finite(const Image& image) {
  if (image.empty()) return true;
  return with_real(precision_for(image.type()), [&]<class Real>(Real) {
    const std::span<Real> pixels = image.pixels<Real>();
    const std::size_t stride = image.extent().area() / 1009 | 1U;
    for (std::size_t i = 0; i < pixels.size(); i += stride) {
      if (!std::isfinite(pixels[i])) return false;
    }
    return true;
  });
}

Image from_doubles(const std::vector<double>& values, Extent extent, Precision precision) {
  return with_real(precision, [&]<class Real>(Real) {
    return Image::from(std::vector<Real>(values.begin(), values.end()), extent);
  });
}

std::string to_text(Extent extent) { return concat(extent.width, " x ", extent.height); }
std::string to_text(Region region) {
  return concat(region.extent, " at ", region.origin.x, ", ", region.origin.y);
}

std::size_t available_host_bytes() {
  std::size_t available = std::numeric_limits<std::size_t>::max();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    std::size_t kibibytes = 0;
    if (word == "MemAvailable:" && meminfo >> kibibytes) available = kibibytes * 1024;
  }
  return std::min(available, control_group_limit());
}

}  // namespace phaseline
