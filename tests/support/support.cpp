#include "tests/support/support.hpp"

#include <cstdlib>
#include <numeric>
#include <random>

#include "apps/jobs/device.hpp"
#include "core/io/file.hpp"

namespace phaseline::test {

std::string device_name() {
  const char* name = std::getenv("PHASELINE_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

Backend& backend() {
  static const app::Device device = app::open_device(device_name(), 0);
  return *device.backend;
}

std::string& reason_to_skip() {
  static std::string reason;
  return reason;
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "<>";
}

Values random_values(std::size_t count, double low, double high, unsigned seed) {
  std::mt19937 random(seed);
  Values values(count);
  for (double& value : values) value = low + (high - low) * static_cast<double>(random()) * 0x1p-32;
  return values;
}

Image random_image(Extent extent, double low, double high, unsigned seed, Precision precision, int frames) {
  return from_doubles(random_values(extent.area() * frames, low, high, seed), extent, precision);
}

Values tabulate(Extent extent, const std::function<double(int, int)>& value_at) {
  Values values;
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) values.push_back(value_at(x, y));
  }
  return values;
}

Values values_of(const Image& image) {
  const Image host = download(backend(), image);
  if (!is_complex(host.type())) return to_doubles(host);
  return with_real(precision_for(host.type()), [&]<class Real>(Real) {
    return Values(host.data<Real>(), host.data<Real>() + 2 * host.size());
  });
}

double max_difference(const Values& a, const Values& b) {
  double largest = rms_difference(a, b);
  for (std::size_t i = 0; i < a.size() && !std::isnan(largest); ++i)
    largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

double rms_difference(const Values& a, const Values& b) {
  if (a.size() != b.size()) return std::nan("");
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum / static_cast<double>(a.size()));
}

double relative_l2(const Values& values, const Values& reference) {
  return rms_difference(values, reference) / rms_difference(reference, Values(reference.size()));
}

double mean_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}
double variance_of(const Values& values) {
  return std::pow(rms_difference(values, Values(values.size(), mean_of(values))), 2);
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "phaseline-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw OutputError("cannot create ", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path TemporaryFolder::write(const std::string& name, std::string_view contents) const {
  Path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  io::write_file(file, contents);
  return file;
}

}  // namespace phaseline::test
