#include "physics/correction/levels.hpp"

#include "core/error.hpp"
#include "core/kernels/pixels.hpp"

namespace phaseline {
namespace {

std::vector<double> sorted_sample(const Image& frame) {
  std::vector<double> values = sample_of(frame, 10007);
  std::ranges::sort(values);
  return values;
}

double quantile(const std::vector<double>& sorted, double fraction) {
  return sorted[static_cast<std::size_t>(fraction * static_cast<double>(sorted.size() - 1))];
}

}  // namespace

std::vector<double> sample_of(const Image& frame, std::size_t count) {
  std::vector<double> values;
  const std::size_t stride = frame.size() / count | 1U;
  kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    for (std::size_t i = 0; i < frame.size(); i += stride) {
      const auto value = kernels::to_counts<double>(pixels[i]);
      if (std::isfinite(value)) values.push_back(value);
    }
  });
  return values;
}

double median(std::vector<double>& values) {
  if (values.empty()) return kernels::not_a_number<double>();
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

bool is_saturated(const std::vector<double>& sample) {
  // Fewer are hot pixels, or the tail of the noise.
  constexpr std::ptrdiff_t one_in = 400;
  if (sample.empty()) return false;
  const double top = std::ranges::max(sample);
  const std::ptrdiff_t count = std::ranges::count(sample, top);
  return (top == 255 || top == 4095 || top == 16383 || top == 65535) && count > 2 &&
         count * one_in >= std::ssize(sample);
}

bool is_blank(const Image& frame) {
  return kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    return std::none_of(pixels, pixels + frame.size(),
                        [](auto pixel) { return std::abs(kernels::to_counts<double>(pixel)) > 0; });
  });
}

std::string name_of_frame(const FrameSource& source, int index, std::string_view kind) {
  const std::string name = source.label(index).name;
  return name.empty() ? concat(kind, " ", index) : name;
}

void require_written(const FrameSource& projections) {
  // Empty if it was. Other damage is left for the run to meet, which keeps the frames before it.
  const auto sign_of_absence = [&](int index) -> std::string {
    try {
      if (!is_blank(projections.read(index))) return "";
      return name_of_frame(projections, index, "frame") +
             " and all after it hold only zeros or NaN, as if never written";
    } catch (const InputError& error) {
      return std::string_view(error.what()).find("never written") != std::string_view::npos ? error.what()
                                                                                            : "";
    }
  };
  int absent = projections.frames() - 1;
  if (absent == 0 || sign_of_absence(absent).empty() || !sign_of_absence(0).empty()) return;
  for (int written = 0; absent - written > 1;) {
    const int middle = (written + absent) / 2;
    (sign_of_absence(middle).empty() ? written : absent) = middle;
  }
  throw InputError(sign_of_absence(absent), "; --frames :", absent, " takes those before");
}

std::vector<std::string> inspect_levels(const Scan& scan, bool is_rescaled) {
  const std::vector<double> values = sorted_sample(scan.projections->read(0));
  if (values.empty()) return {"the first frame has no usable pixel, so it is taken for an empty beam"};
  const double median = quantile(values, 0.5);
  const std::string stated = concat("the first frame's median is ", format_number(median, 4));
  if (!scan.flats.empty()) {
    const std::vector<double> flat = sorted_sample(scan.flats.front().frames->read(0));
    if (flat.empty() || quantile(values, 0.99) > 10 || quantile(flat, 0.5) < 100 * std::abs(median))
      return {};
    return {concat(stated, " and the flats' is ", format_number(quantile(flat, 0.5), 4),
                   ": the frames look corrected already, and need no flats")};
  }
  if (median > 3) {
    if (is_rescaled) return {};
    return {stated +
            ", but with no flats the empty beam must be 1: these look like raw counts, which need flats"};
  }
  // Past -ln the empty beam is zero, with noise on both sides of it, and nothing need come near 1.
  const bool reaches_zero = quantile(values, 0.1) <= 0.01;
  const bool reaches_beam = std::abs(quantile(values, 0.9) - 1) < 0.15;
  if (median < 0.02 || (reaches_zero && !reaches_beam)) {
    return {stated +
            " and a tenth of it is near or below 0: these look like data already past -ln, but retrieval "
            "needs the transmission, with the empty beam at 1"};
  }
  return {};
}

}  // namespace phaseline
