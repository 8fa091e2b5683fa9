#include "physics/correction/flat_components.hpp"

#include <Eigen/Dense>

#include "core/error.hpp"
#include "core/runtime/threads.hpp"
#include "physics/correction/correction_kernels.hpp"

namespace phaseline {
namespace {

constexpr int most_components = kernels::DivideByFlat<float>::most_components;

/// How a flat departs from the mean one, relative to that, once both are equally bright.
Eigen::ArrayXf departure_of(const Image& flat, const Image& dark, const Image& response) {
  const auto values = [](std::span<const double> pixels) {
    return Eigen::Map<const Eigen::ArrayXd>(pixels.data(), std::ssize(pixels));
  };
  const std::vector<double> counts = to_doubles(flat);
  const Eigen::ArrayXd beam = values(counts) - values(dark.pixels<double>());
  const auto mean = values(response.pixels<double>());
  const Eigen::Array<bool, Eigen::Dynamic, 1> is_usable = mean > 0 && beam.isFinite();
  const double brightness = is_usable.select(beam, 0).sum() / is_usable.select(mean, 0).sum();
  // A flat that is twice the mean has a zinger there, or a pixel that is all but dead.
  const Eigen::ArrayXd departure = beam / (brightness * mean) - 1;
  return (is_usable && departure.abs() < 1).select(departure, 0).cast<float>();
}

/// As Resampler would give them.
Eigen::VectorXf cell_means(const Eigen::ArrayXf& pixels, Extent frame) {
  const Extent cells = FlatComponents::cells_of(frame);
  const int side_x = frame.width / cells.width;
  const int side_y = frame.height / cells.height;
  const auto columns = pixels.reshaped(frame.width, frame.height);
  Eigen::VectorXf means(cells.area());
  for (int y = 0; y < cells.height; ++y) {
    for (int x = 0; x < cells.width; ++x)
      means(cells.index(x, y)) =
          columns.block(kernels::wide(x, side_x), kernels::wide(y, side_y), side_x, side_y).mean();
  }
  return means;
}

/// The differences between neighbouring cells, along x and then along y.
Eigen::VectorXf slopes_of(const Eigen::VectorXf& values, Extent cells) {
  const auto columns = values.reshaped(cells.width, cells.height);
  const Eigen::MatrixXf along_x = columns.bottomRows(cells.width - 1) - columns.topRows(cells.width - 1);
  const Eigen::MatrixXf along_y = columns.rightCols(cells.height - 1) - columns.leftCols(cells.height - 1);
  Eigen::VectorXf slopes(along_x.size() + along_y.size());
  slopes << along_x.reshaped(), along_y.reshaped();
  return slopes;
}

/// `variances` rise, and the first is zero, since the flats' mean is gone. Noise gives the lower ones, alike.
int count_above_noise(const Eigen::VectorXd& variances) {
  const double noise = variances(1 + (variances.size() - 2) / 4);
  const double least = std::max(2 * noise, 1e-8 * variances.maxCoeff());
  return static_cast<int>((variances.array() > least).count());
}

}  // namespace

/// A column for each component.
struct FlatComponents::Equations {
  Extent cells;
  Eigen::MatrixXf values;
  Eigen::MatrixXf slopes;
  Eigen::MatrixXf normal;
};

Extent FlatComponents::cells_of(Extent frame) {
  const auto cells = [](int size) { return size / std::clamp(size / 16, 1, std::max(4, size / 256)); };
  return {cells(frame.width), cells(frame.height)};
}

Resampler FlatComponents::binner(Backend& backend, Extent frame, Precision precision) {
  const auto along = [](int size, int cells) {
    const int side = size / cells;
    return averaging({size, cells, (side - 1) / 2.0, static_cast<double>(side)});
  };
  const Extent cells = cells_of(frame);
  return {backend, along(frame.width, cells.width), along(frame.height, cells.height), precision};
}

FlatComponents::FlatComponents(Backend& backend, const FrameSource& flats, const Image& dark,
                               const Image& response, std::optional<int> count) {
  const Extent frame = response.extent();
  const int number = flats.frames();
  require(count.value_or(0) <= most_components, "at most ", most_components,
          " flat components can be fitted");
  require(number > count.value_or(2) && flats.format().extent == frame, "flat components need at least ",
          count.value_or(2) + 1, " images of the empty beam, and there are ", number, " of ",
          flats.format().extent);
  const Extent cells = cells_of(frame);
  ThreadPool pool(backend.threads());
  Eigen::MatrixXf binned(cells.area(), number);
  pool.for_each(number, [&](int index, int /*thread*/) {
    binned.col(index) = cell_means(departure_of(flats.read(index), dark, response), frame);
  });
  binned.colwise() -= Eigen::VectorXf(binned.rowwise().mean());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> modes(binned.cast<double>().transpose() *
                                                             binned.cast<double>());
  const int kept = count.value_or(std::min(count_above_noise(modes.eigenvalues()), most_components));
  if (kept == 0) return;

  // So scaled, the weights of the flats themselves have a variance of one.
  const Eigen::MatrixXf mixture = modes.eigenvectors().rightCols(kept).cast<float>() / std::sqrt(number);
  const Image components(frame, PixelType::float32, kept);
  std::ranges::fill(components.pixels<float>(), 0);
  for (int index = 0; index < number; ++index) {
    const Eigen::ArrayXf departure = departure_of(flats.read(index), dark, response);
    pool.for_each(kept, [&](int k, int /*thread*/) {
      Eigen::Map<Eigen::ArrayXf>(components.frame(k).data<float>(), frame.area()) +=
          mixture(index, k) * departure;
    });
  }
  components_ = upload(backend, components);

  Equations equations{cells, binned * mixture};
  equations.slopes.resize(slopes_of(equations.values.col(0), cells).size(), kept);
  for (int k = 0; k < kept; ++k) equations.slopes.col(k) = slopes_of(equations.values.col(k), cells);
  equations.normal = equations.slopes.transpose() * equations.slopes;
  equations_ = std::make_shared<Equations>(std::move(equations));
}

void FlatComponents::remove(Backend& queue, const Image& transmission,
                            const std::vector<double>& cells) const {
  const auto& [extent, values, slopes, normal] = *equations_;
  constexpr float darkest = 0.01F;
  const Eigen::ArrayXf measured =
      Eigen::Map<const Eigen::ArrayXd>(cells.data(), std::ssize(cells)).cast<float>().max(darkest);
  Eigen::VectorXf weights = Eigen::VectorXf::Zero(count());
  // Least squares, and then steps that all but ignore the slopes of the object, which are few and large.
  for (int round = 0; round < 12 && slopes.rows() > 0; ++round) {
    const Eigen::ArrayXf flat = (1 + (values * weights).array()).max(darkest);
    const Eigen::ArrayXf left = slopes_of((measured / flat).log(), extent);
    // The mean of the logarithm, unlike that of the square, follows the small ones.
    const float scale = 4 * std::exp((left.abs() + 1e-7F).log().mean());
    const Eigen::ArrayXf pull = round == 0 ? left : left / (1 + (left / scale).square());
    // A weight that the slopes say little about stays near zero.
    const float hold = scale * scale;
    const Eigen::MatrixXf held = normal + hold * Eigen::MatrixXf::Identity(count(), count());
    weights += held.ldlt().solve(slopes.transpose() * pull.matrix() - hold * weights);
  }
  std::array<float, most_components> factors{};
  std::ranges::copy(weights, factors.begin());
  queue.launch<kernels::DivideByFlat>(transmission, components_, factors, count());
}

}  // namespace phaseline
