#include "physics/retrieval/differential/integration.hpp"

#include <Eigen/Dense>

#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"
#include "physics/retrieval/differential/integration_kernels.hpp"
#include "physics/retrieval/differential/signal_kernels.hpp"

namespace phaseline {
namespace {

using kernels::LineEnds;

/// Mirrored frames solve Poisson's equation with Neumann's border: Ghiglia and Romero, JOSA A 11, 107 (1994).
std::unique_ptr<FourierFilter> inverse_laplacian(Backend& queue, Extent frame, std::array<double, 2> pixel_um,
                                                 Precision precision) {
  const Extent grid{2 * frame.width, 2 * frame.height};
  const auto along = [](int size, double scale) {
    std::vector<double> terms(size / 2 + 1);
    for (int k = 0; k < std::ssize(terms); ++k)
      terms[k] = std::pow(2 * std::sin(kernels::pi * k / size) / scale, 2);
    return terms;
  };
  const FrequencySum terms{along(grid.width, 1), along(grid.height, pixel_um[1] / pixel_um[0])};
  const auto gain = [](double x, double y, int /*input*/) { return x + y > 0 ? -1 / (x + y) : 0; };
  return prepare(queue, FilterSpec{.frame = frame,
                                   .padding = {grid, {}, Border::symmetric},
                                   .window = {{}, frame},
                                   .response = tabulate_gain(queue, terms, 1, precision, gain),
                                   .conversion = {kernels::Conversion::Kind::contrast, pixel_um[0]},
                                   .precision = precision,
                                   .takes_contrast = true});
}

/// 1 for those pixels of a border that are as bright as its brightest stretch, within the noise.
Eigen::ArrayXd brightest_of(const Eigen::ArrayXd& light) {
  constexpr int reach = 2;
  const Eigen::Index size = light.size();
  Eigen::ArrayXd smooth = Eigen::ArrayXd::Zero(size);
  std::vector<double> changes;
  for (Eigen::Index i = 0; i < size; ++i) {
    for (int k = -reach; k <= reach; ++k) smooth[i] += light[(i + k + reach * size) % size] / (2 * reach + 1);
  }
  for (Eigen::Index i = 0; i < size; ++i)
    changes.push_back(std::abs(smooth[i] - smooth[(i + 4 * reach) % size]));
  const double noise = median(changes) / median_over_sigma / std::numbers::sqrt2;
  std::vector<double> sorted(smooth.begin(), smooth.end());
  std::ranges::sort(sorted);
  return (smooth >= sorted[sorted.size() * 9 / 10] - std::max(3 * noise, 1e-3)).cast<double>();
}

/// Whether the sample dims or refracts where the lines are anchored. It has a column for each of LineEnds.
bool are_covered(const Eigen::ArrayXXd& ends, Anchor anchor) {
  // Chosen: the two ends of the empty beam agree better than this, and its flux drifts less than that.
  constexpr double difference = 0.03;
  constexpr double drift = 0.1;
  const Eigen::Index count = std::min<Eigen::Index>(16, ends.rows());
  const Eigen::ArrayXd whole = ends.colwise().mean();
  // Fewer lines than this do not tell their noise.
  const double noise = ends.rows() >= 8 ? whole.segment<2>(LineEnds::scatter).minCoeff() : HUGE_VAL;
  const double least_refraction = std::max(4 * noise, 0.5 * ends.col(LineEnds::peak).maxCoeff());
  for (Eigen::Index first = 0; first + count <= ends.rows(); first += count) {
    const Eigen::ArrayXd block = ends.middleRows(first, count).colwise().mean();
    const double brightest = block.segment<2>(LineEnds::transmission).maxCoeff();
    for (const int side : {0, 1}) {
      if (anchor == (side == 0 ? Anchor::end : Anchor::start)) continue;
      if (block[LineEnds::transmission + side] < std::max(brightest - difference, 1 - drift) ||
          std::abs(block[LineEnds::refraction + side]) > least_refraction)
        return true;
    }
  }
  return false;
}

}  // namespace

Integrator::Integrator(Backend& queue, const Retrieval& retrieval, const PatternResponse& response,
                       Extent frame)
    : queue_(&queue),
      anchor_(retrieval.pattern.anchor),
      empty_beam_(retrieval.corrections.empty_beam),
      pixel_um_{in(retrieval.sample_pixel_size().x, units::um),
                in(retrieval.sample_pixel_size().y, units::um)},
      along_columns_(!response.senses(0)),
      tally_(queue),
      integral_(queue.allocate(frame, real_type(retrieval.precision), 1)) {
  line_ends_ = queue.allocate({std::max(frame.width, frame.height), 1}, integral_.type(), LineEnds::count);
  if (response.senses(0) && response.senses(1) && !retrieval.pattern.integrates_rows &&
      anchor_ == Anchor::both) {
    inverse_laplacian_ = inverse_laplacian(queue, frame, pixel_um_, retrieval.precision);
    divergence_ = queue.allocate(frame, integral_.type(), 1);
    border_ = queue.allocate({2 * (frame.width + frame.height), 1}, integral_.type(), 2);
  }
}

bool Integrator::integrate_lines(const Image& refraction, const Image& signals, bool along_columns) {
  const int axis = along_columns ? 1 : 0;
  const int lines = along_columns ? integral_.width() : integral_.height();
  with_real(precision_for(integral_.type()), [&]<class Real>(Real) {
    queue_->launch(kernels::IntegrateLines<Real>{line_ends_, integral_, refraction.frame(axis), signals,
                                                 along_columns, static_cast<Real>(pixel_um_[axis]),
                                                 anchor_ != Anchor::end, anchor_ != Anchor::start},
                   {lines, 1});
  });
  const std::vector<double> values = to_doubles(download(*queue_, line_ends_));
  return are_covered(Eigen::ArrayXXd::Map(values.data(), line_ends_.width(), LineEnds::count).topRows(lines),
                     anchor_);
}

/// A drift of the optics tilts the surface, so a plane is taken out, by least absolute deviations.
void Integrator::level_on_border(const Image& transmission) {
  queue_->launch<kernels::TakeBorder>(border_, integral_, transmission);
  const std::vector<double> values = to_doubles(download(*queue_, border_));
  const Eigen::Map<const Eigen::ArrayX2d> border(values.data(), border_.width(), 2);
  Eigen::MatrixX3d places(border.rows(), 3);
  for (int i = 0; i < places.rows(); ++i) {
    const Offset at = kernels::on_border(i, integral_.extent());
    places.row(i) << 1, at.x, at.y;
  }
  const Eigen::ArrayXd is_empty = brightest_of(border.col(1));
  const double finest = 1e-5 * border.col(0).abs().maxCoeff() + 1e-30;
  Eigen::VectorXd weights = is_empty;
  Eigen::Vector3d plane;
  for (int round = 0; round < 20; ++round) {
    Eigen::Matrix3d normal = places.transpose() * weights.asDiagonal() * places;
    normal.diagonal().tail<2>().array() += normal(0, 0);  // One side alone fixes no slope across it.
    plane = normal.ldlt().solve(places.transpose() * weights.cwiseProduct(border.col(0).matrix()));
    weights = is_empty / (border.col(0) - (places * plane).array()).abs().max(finest);
  }
  queue_->launch<kernels::SubtractPlane>(integral_, plane[0], plane[1], plane[2]);
}

const Image& Integrator::run(const Image& refraction, const Image& signals, PatternReport& report) {
  if (!inverse_laplacian_) {
    report.covers_anchor = integrate_lines(refraction, signals, along_columns_);
    return integral_;
  }
  // Two clear sides are enough to find the zero, as beside a rod.
  report.covers_anchor = !empty_beam_ && integrate_lines(refraction, signals, true) &&
                         integrate_lines(refraction, signals, false);
  queue_->launch<kernels::Divergence>(divergence_, refraction, pixel_um_[1] / pixel_um_[0]);
  inverse_laplacian_->run(divergence_, {}, integral_, tally_);
  if (!empty_beam_) {
    level_on_border(signals.frame(kernels::Signal::transmission));
    return integral_;
  }
  const double sum = queue_->sum<kernels::SumFrame>(empty_beam_->extent, integral_, empty_beam_->origin)[0];
  queue_->launch<kernels::SubtractPlane>(integral_, sum / static_cast<double>(empty_beam_->extent.area()),
                                         0.0, 0.0);
  return integral_;
}

}  // namespace phaseline
