#pragma once

#include <filesystem>
#include <functional>

#include "core/backend.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "tests/support/catch.hpp"

namespace phaseline::test {

using Values = std::vector<double>;
using Path = std::filesystem::path;
inline constexpr double pi = std::numbers::pi;

/// "cpu" or "cuda", from PHASELINE_TEST_DEVICE: the whole suite runs once for each.
std::string device_name();
Backend& backend();
/// If set before main() runs the tests, the whole suite is skipped with this message.
std::string& reason_to_skip();

/// The message of the InputError that `work` throws, or "<>" if it throws none.
std::string refusal(const std::function<void()>& work);

/// The same on every platform for a seed.
Values random_values(std::size_t count, double low, double high, unsigned seed);
Image random_image(Extent extent, double low, double high, unsigned seed,
                   Precision precision = Precision::float32, int frames = 1);
/// value_at(x, y) for each pixel.
Values tabulate(Extent extent, const std::function<double(int, int)>& value_at);

/// From the host or the back end. A complex pixel gives its two parts in turn.
Values values_of(const Image& image);

/// These are NaN, and so fail any bound, if a value is NaN or the sizes differ.
double max_difference(const Values& a, const Values& b);
double rms_difference(const Values& a, const Values& b);
double relative_l2(const Values& values, const Values& reference);

double mean_of(const Values& values);
double variance_of(const Values& values);

/// An empty folder that is removed with all in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }
  /// Makes the folders on the way too.
  Path write(const std::string& name, std::string_view contents) const;

 private:
  Path path_;
};

}  // namespace phaseline::test
