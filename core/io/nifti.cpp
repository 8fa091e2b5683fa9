#include <array>
#include <cmath>

#include "core/io/array_header.hpp"

namespace phaseline::io {
namespace {

// The fields that are read, at the places that the NIfTI-1 and NIfTI-2 standards give them.
#pragma pack(push, 1)
struct Nifti1Header {
  std::array<char, 40> unread_0;
  std::array<std::int16_t, 8> dim;
  std::array<char, 14> unread_56;
  std::int16_t datatype;
  std::array<char, 4> unread_72;
  std::array<float, 8> pixdim;
  float vox_offset;
  float scl_slope;
  float scl_inter;
  std::array<char, 3> unread_120;
  std::uint8_t xyzt_units;
  std::array<char, 220> unread_124;
  std::array<char, 4> magic;
};

struct Nifti2Header {
  std::array<char, 4> unread_0;
  std::array<char, 8> magic;
  std::int16_t datatype;
  std::array<char, 2> unread_14;
  std::array<std::int64_t, 8> dim;
  std::array<char, 24> unread_80;
  std::array<double, 8> pixdim;
  std::int64_t vox_offset;
  double scl_slope;
  double scl_inter;
  std::array<char, 308> unread_192;
  std::int32_t xyzt_units;
  std::array<char, 36> unread_504;
};
#pragma pack(pop)
static_assert(sizeof(Nifti1Header) == 348 && sizeof(Nifti2Header) == 540);

/// value · slope + intercept, in single precision.
SharedSource rescaled(const SharedSource& stored, double slope, double intercept) {
  return make_source(stored->frames(), {stored->format().extent}, [=](int index, const Image& frame) {
    std::ranges::transform(to_doubles(stored->read(index)), frame.data<float>(),
                           [&](double value) { return static_cast<float>(value * slope + intercept); });
  });
}

template <class Header>
Recording open_nifti_as(const Path& path, Stream stream, bool is_swapped) {
  using enum PixelType;
  const auto ordered = [is_swapped](auto value) {
    if (is_swapped) std::ranges::reverse(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  };
  alignas(8) Header header{};
  require(stream.read(&header, sizeof header), path.string(), " is damaged: it ends in its header");
  require(header.magic[1] == '+', path.string(), " is the header of a NIfTI pair; save it as one .nii file");
  const auto rank = ordered(header.dim[0]);
  const auto offset = static_cast<double>(ordered(header.vox_offset));
  require(rank >= 1 && rank <= 7 && offset >= sizeof header && offset < 1e12 &&
              stream.skip(static_cast<std::uint64_t>(offset) - sizeof header),
          path.string(), " is damaged: its header is not NIfTI's");
  Sizes sizes;
  std::vector<double> steps;
  for (int axis = 1; axis <= rank; ++axis) sizes.push_back(ordered(header.dim[axis]));
  for (int axis = 1; axis <= rank && axis <= 3; ++axis)
    steps.push_back(std::abs(ordered(header.pixdim[axis])));
  static const std::map<int, PixelType> types{{2, uint8},    {4, int16},    {8, int32},    {16, float32},
                                              {64, float64}, {256, int8},   {512, uint16}, {768, uint32},
                                              {1024, int64}, {1280, uint64}};
  const int code = ordered(header.datatype);
  require(types.contains(code), path.string(), " holds values of NIfTI's type ", code,
          ", which cannot be read as pixels");
  SharedSource frames = array_frames(stream, sizes, types.at(code), is_swapped, path);
  const double slope = ordered(header.scl_slope);
  const double intercept = ordered(header.scl_inter);
  if (std::isnormal(slope) && std::isfinite(intercept) && (slope != 1 || intercept != 0))
    frames = rescaled(frames, slope, intercept);
  Recording recording = recording_of("NIfTI", frames, path);
  const std::map<int, Length> lengths{{1, units::m}, {2, units::mm}, {3, units::um}};
  constexpr int spatial_bits = 7;
  if (const auto unit = lengths.find(ordered(header.xyzt_units) & spatial_bits); unit != lengths.end())
    set_spacing(recording, steps, unit->second);
  return recording;
}

}  // namespace

Recording open_nifti(const Path& path) {
  const Stream stream(path);
  std::uint32_t header_bytes = 0;
  require(Stream(stream).read(&header_bytes, sizeof header_bytes), path.string(),
          " is damaged: it ends in its header");
  const bool is_swapped = header_bytes > 0xffff;
  if ((is_swapped ? __builtin_bswap32(header_bytes) : header_bytes) == sizeof(Nifti2Header))
    return open_nifti_as<Nifti2Header>(path, stream, is_swapped);
  return open_nifti_as<Nifti1Header>(path, stream, is_swapped);
}

}  // namespace phaseline::io
