#include <nifti/nifti1.h>
#include <nifti/nifti2.h>

#include <cmath>

#include "core/io/array_header.hpp"

namespace phaseline::io {
namespace {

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
  Header header{};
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
  static const std::map<int, PixelType> types{
      {DT_INT8, int8},       {DT_UINT8, uint8},    {DT_INT16, int16}, {DT_UINT16, uint16},
      {DT_INT32, int32},     {DT_UINT32, uint32},  {DT_INT64, int64}, {DT_UINT64, uint64},
      {DT_FLOAT32, float32}, {DT_FLOAT64, float64}};
  const int code = ordered(header.datatype);
  require(types.contains(code), path.string(), " holds values of NIfTI's type ", code,
          ", which cannot be read as pixels");
  SharedSource frames = array_frames(stream, sizes, types.at(code), is_swapped, path);
  const double slope = ordered(header.scl_slope);
  const double intercept = ordered(header.scl_inter);
  if (std::isnormal(slope) && std::isfinite(intercept) && (slope != 1 || intercept != 0))
    frames = rescaled(frames, slope, intercept);
  Recording recording = recording_of("NIfTI", frames, path);
  const std::map<int, Length> lengths{
      {NIFTI_UNITS_METER, units::m}, {NIFTI_UNITS_MM, units::mm}, {NIFTI_UNITS_MICRON, units::um}};
  if (const auto unit = lengths.find(XYZT_TO_SPACE(ordered(header.xyzt_units))); unit != lengths.end())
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
  if ((is_swapped ? __builtin_bswap32(header_bytes) : header_bytes) == sizeof(nifti_2_header))
    return open_nifti_as<nifti_2_header>(path, stream, is_swapped);
  return open_nifti_as<nifti_1_header>(path, stream, is_swapped);
}

}  // namespace phaseline::io
