#include "physics/retrieval/background.hpp"

#include <Eigen/Dense>

#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

/// A polynomial surface, fitted by least squares in which cells count for less the further they lie above it.
class SurfaceFit {
 public:
  static constexpr int side = background_cells;
  using Cells = Eigen::Array<double, side, side>;

  explicit SurfaceFit(std::span<const double> cells) : values_(Eigen::Map<const Cells>(cells.data())) {}

  /// `stiffness` weighs the curvature against the mean squared distance from the cells.
  template <int Degree>
  void solve(double stiffness) {
    constexpr int powers = Degree + 1;
    constexpr int terms = powers * (powers + 1) / 2;
    static const Basis<Degree> basis;
    // The polynomials are products of one for each axis, so their sums over the cells are too.
    const Eigen::Matrix<double, powers * powers, powers* powers> moments =
        basis.pairs.transpose() * weights_.matrix() * basis.pairs;
    const Eigen::Matrix<double, powers, powers> projections =
        basis.polynomials.transpose() * (weights_ * values_).matrix() * basis.polynomials;
    Eigen::Matrix<double, terms, terms> normal;
    Eigen::Vector<double, terms> right;
    for (int a = 0; a < terms; ++a) {
      const auto [i, j] = basis.degrees[a];
      for (int b = 0; b < terms; ++b)
        normal(a, b) = moments(i * powers + basis.degrees[b].x, j * powers + basis.degrees[b].y);
      // A slope is held a little, in case the empty cells lie on a line.
      const double hold = i + j == 1 ? 1e-4 : stiffness * std::pow((i + j) * (i + j - 1) / 4.0, 2);
      normal(a, a) += hold * moments(0, 0);
      right(a) = projections(i, j);
    }
    const Eigen::Vector<double, terms> solution = normal.llt().solve(right);
    Eigen::Matrix<double, powers, powers> factors = Eigen::Matrix<double, powers, powers>::Zero();
    for (int a = 0; a < terms; ++a) factors(basis.degrees[a].x, basis.degrees[a].y) = solution(a);
    heights_ = values_ - (basis.polynomials * factors).lazyProduct(basis.polynomials.transpose()).array();
  }

  void tolerate(double scatters) {
    tolerance_ =
        std::max({scatters * scatter_of(heights_), least_tolerance(), std::numeric_limits<double>::min()});
    weigh(heights_);
  }

  /// The share of the cells that lie on the surface.
  [[nodiscard]] double contact() const {
    return static_cast<double>((heights_.abs() <= least_tolerance()).count()) / (side * side);
  }

  /// With the local mean of the empty cells added, which fades out within the object.
  [[nodiscard]] BackgroundFit result() {
    constexpr double sigma_cells = 1.5;
    constexpr double least_weight = 0.05;
    static const Eigen::Matrix<double, side, side> blur =
        Eigen::Matrix<double, side, side>::NullaryExpr([](Eigen::Index i, Eigen::Index j) {
          return std::exp(-std::pow(static_cast<double>(i - j) / sigma_cells, 2) / 2) /
                 (sigma_cells * std::sqrt(2 * kernels::pi));
        });
    const auto blurred = [](const Cells& cells) -> Cells { return blur * cells.matrix() * blur; };
    const auto local_mean = [&]() -> Cells {
      return blurred(weights_ * heights_) / (blurred(weights_) + least_weight);
    };
    weigh(heights_ - local_mean());
    const Cells surface = values_ - heights_ + local_mean();
    std::vector<double> empty;
    for (Eigen::Index cell = 0; cell < values_.size(); ++cell) {
      if (heights_(cell) <= tolerance_) empty.push_back(values_(cell));
    }
    return {.surface = {surface.data(), surface.data() + surface.size()},
            .tolerance = tolerance_,
            .depth = heights_.maxCoeff(),
            .level = empty.empty() ? 0 : median(empty),
            .scatter = scatter_of(values_ - surface)};
  }

 private:
  /// Legendre's polynomials at the cells' centres.
  template <int Degree>
  struct Basis {
    static constexpr int powers = Degree + 1;

    Basis() {
      for (int cell = 0; cell < side; ++cell) {
        for (int i = 0; i < powers; ++i) polynomials(cell, i) = std::legendre(i, (2.0 * cell + 1) / side - 1);
      }
      for (int i = 0; i < powers; ++i) {
        for (int j = 0; j < powers; ++j) {
          pairs.col(i * powers + j) = polynomials.col(i).cwiseProduct(polynomials.col(j));
          if (i + j <= Degree) degrees.push_back({i, j});
        }
      }
    }

    Eigen::Matrix<double, side, powers> polynomials;
    Eigen::Matrix<double, side, powers * powers> pairs;
    /// Of each term of the surface.
    std::vector<Offset> degrees;
  };

  static double scatter_of(const Cells& heights) {
    const auto below = static_cast<double>((heights < 0).count());
    return std::sqrt(heights.min(0).square().sum() / std::max(below, 1.0));
  }
  [[nodiscard]] double least_tolerance() const {
    return BackgroundFit::least_tolerance * heights_.maxCoeff();
  }
  void weigh(const Cells& heights) {
    weights_ = (1 + (heights.max(0) / tolerance_).square()).inverse().square();
  }

  Cells values_;
  Cells weights_ = Cells::Ones();
  /// Above the surface.
  Cells heights_;
  double tolerance_ = 0;
};

DecimationSpec blur_by(Extent frame, double sigma, Precision precision) {
  const DecimationAxis axis{.sigma = sigma, .reach = static_cast<int>(std::ceil(3 * sigma))};
  return {frame, frame, axis, axis, Reduction::mean, Border::symmetric, precision};
}

constexpr double denoising_px = 2;

}  // namespace

bool BackgroundFit::is_distinct() const { return tolerance < 0.3 * depth; }

// The constants are chosen; scripts/fits/holography.py shows what they give.
BackgroundFit fit_background(std::span<const double> cells) {
  SurfaceFit fit(cells);
  // A plane sinks until it touches the map from below.
  for (int round = 0; round < 8; ++round) {
    fit.solve<1>(0);
    fit.tolerate(0.5);
  }
  // Unless that is enough, it slowly gives way, and so takes in only the cells that join those it has. A
  // surface that was supple from the start would follow a pillar that fills the frame, and remove it.
  if (fit.contact() < 0.4) {
    for (int round = 0; round < 16; ++round) {
      fit.solve<4>(3e-4 * (1 + std::ldexp(1000, -round)));
      fit.tolerate(3);
    }
  }
  return fit.result();
}

BackgroundLeveller::BackgroundLeveller(Backend& backend, Extent frame, Precision precision, int most_maps)
    : backend_(&backend),
      cells_(backend.allocate({background_cells, background_cells}, real_type(precision), most_maps)),
      cells_on_host_(backend.allocate_staging(cells_.extent(), cells_.type(), most_maps)),
      surface_(backend.allocate(cells_.extent(), cells_.type(), most_maps)),
      surface_on_host_(backend.allocate_staging(surface_.extent(), surface_.type(), most_maps)),
      to_frame_(backend, interpolation(Positions::spanning(background_cells, frame.width)),
                interpolation(Positions::spanning(background_cells, frame.height)), precision) {}

void BackgroundLeveller::measure(const Image& maps) {
  const Image cells = cells_.slice(0, maps.frames());
  backend_->launch<kernels::SampleBlocks>(cells, maps);
  backend_->copy(cells, cells_on_host_.slice(0, maps.frames()));
}

std::vector<BackgroundCells> BackgroundLeveller::await_cells(int maps) const {
  if (maps > 0) backend_->wait();
  std::vector<BackgroundCells> cells(maps);
  for (int map = 0; map < maps; ++map) cells[map] = to_doubles(cells_on_host_.frame(map));
  return cells;
}

BackgroundFit BackgroundLeveller::fit(const Image& map) {
  measure(map);
  return fit_background(await_cells(1).front());
}

void BackgroundLeveller::subtract(const std::vector<BackgroundFit>& backgrounds, const Image& maps) {
  with_real(precision_for(maps.type()), [&]<class Real>(Real) {
    Real* cell = surface_on_host_.data<Real>();
    for (const BackgroundFit& background : backgrounds) {
      for (const double value : background.surface) *cell++ = static_cast<Real>(-value);
    }
  });
  const Image surfaces = surface_.slice(0, maps.frames());
  backend_->copy(surface_on_host_.slice(0, maps.frames()), surfaces);
  to_frame_.run(surfaces, maps, true);
}

void BackgroundLeveller::restore_zero(const Image& map) {
  BackgroundFit background = fit(map);
  if (!background.is_distinct()) return;
  std::ranges::fill(background.surface, background.level);
  subtract({background}, map);
}

SupportFinder::SupportFinder(Backend& backend, Extent frame, Precision precision)
    : backend_(&backend),
      denoiser_(backend, blur_by(frame, denoising_px, precision)),
      widener_(backend,
               blur_by(frame, std::max(3.0, std::min(frame.width, frame.height) / 100.0), precision)),
      support_(backend.allocate(frame, real_type(precision), 1)) {}

const Image& SupportFinder::run(const Image& map, const BackgroundFit& background) {
  // A Gaussian blur of σ pixels leaves 1/(2√π σ) of white noise.
  const double noise = noise_level(*backend_, map) / (2 * std::sqrt(kernels::pi) * denoising_px);
  constexpr double faintest = 0.005;
  const double least = background.is_distinct()
                           ? std::max({faintest * background.depth, 5 * background.scatter, 5 * noise})
                           : -std::numeric_limits<double>::infinity();
  denoiser_.run(map, support_);
  backend_->launch<kernels::Threshold>(support_, least);
  // This widens it by two and a half σ, to take in the object's faint rim.
  widener_.run(support_, support_);
  backend_->launch<kernels::Threshold>(support_, 0.005);
  return support_;
}

}  // namespace phaseline
