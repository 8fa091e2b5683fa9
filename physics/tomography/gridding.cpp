#include "physics/tomography/gridding.hpp"

#include "core/error.hpp"
#include "physics/tomography/grid_transform_kernels.hpp"
#include "physics/tomography/gridding_kernels.hpp"

namespace phaseline {
namespace {

/// A quarter more than the slice leaves errors of about 1e-4 with this kernel. The least side keeps the
/// kernel of the highest frequency within the grid.
int needed_side(int size) {
  constexpr auto least = static_cast<int>(kernels::gridding_width / (1 - 2 * highest_frequency)) + 1;
  return std::max(size + size / 4, least);
}

/// Barnett's choice for a grid that is `ratio` times the slice.
double kernel_beta(double ratio) {
  return 0.97 * kernels::pi * kernels::gridding_width * (1 - 0.5 / std::min(ratio, 2.0));
}

/// The transform of the gridding kernel at `position`, in sides of the grid, by the midpoint rule.
double kernel_transform(double position, double beta) {
  constexpr int nodes = 48;
  constexpr double step = kernels::gridding_width / 2.0 / nodes;
  double sum = 0;
  for (int i = 0; i < nodes; ++i) {
    const double cells = (i + 0.5) * step;
    sum += kernels::gridding_weight(cells, beta) * std::cos(2 * kernels::pi * cells * position);
  }
  return 2 * step * sum;
}

/// A sample of frequency f is the wave exp(2πi f (x cos θ + y sin θ)). The grid's transform has the other
/// sign, and rows run against y.
std::vector<kernels::Spoke> spokes_of(const std::vector<double>& angles, int frequencies, double step) {
  const kernels::RowSpectra spectra{.frequencies = frequencies};
  std::vector<kernels::Spoke> spokes;
  for (int angle = 0; angle < std::ssize(angles); ++angle) {
    for (const int sign : {1, -1}) {
      const double x = -sign * step * std::cos(angles[angle]);
      const double y = sign * step * std::sin(angles[angle]);
      const double direction = std::atan2(y, x);
      spokes.push_back({direction < -kernels::pi / 2 ? direction + 2 * kernels::pi : direction, x, y,
                        spectra.sample(angle, 0, sign < 0)});
    }
  }
  std::ranges::stable_sort(spokes, {}, &kernels::Spoke::direction);
  return spokes;
}

kernels::TileMatrix matrix_of(const GriddingPlan& plan) {
  return {plan.grid.length(), plan.bundles.data<kernels::SampleBundle>(),
          plan.weights.data<kernels::TileWeights>()};
}

/// In the order of a kernels::TileGrid. Empty pieces make the extra ones fill whole rows of a launch.
std::vector<kernels::Piece> cut_into_pieces(std::span<const kernels::Piece> tiles) {
  constexpr int longest = 128;
  std::vector<kernels::Piece> pieces;
  for (const kernels::Piece& tile : tiles) {
    for (int from = longest; from < tile.count; from += longest)
      pieces.push_back({tile.first + from, std::min(longest, tile.count - from), tile.tile});
  }
  pieces.resize(kernels::round_up<std::size_t>(pieces.size() + 1, kernels::TileGrid::run), {0, 0, -1});
  for (const kernels::Piece& tile : tiles)
    pieces.push_back({tile.first, std::min(longest, tile.count), tile.tile});
  return pieces;
}

void build_matrix(Backend& backend, GriddingPlan& plan, const std::vector<double>& angles, double beta) {
  const int side = plan.grid.length();
  const int frequencies = plan.ramp.frequencies();
  require(kernels::wide(plan.angles, 2 * frequencies) <= std::numeric_limits<int>::max(),
          counted(plan.angles, "angle"),
          " are too many for rows of this width; take some of them with --frames");
  const Image spokes =
      upload_table(backend, spokes_of(angles, frequencies, static_cast<double>(side) / plan.ramp.length()));
  const Extent tiles{side / kernels::tile_side, side / kernels::tile_side / 2};
  const auto list_samples = [&](const Image& pieces) {
    backend.launch(
        kernels::ListSamples{matrix_of(plan), pieces.data<kernels::Piece>(), spokes.data<kernels::Spoke>(),
                             2 * plan.angles, frequencies, static_cast<float>(beta)},
        tiles);
    backend.wait();
    return pieces;
  };
  const Image counted =
      download(backend, list_samples(upload_table(backend, std::vector<kernels::Piece>(tiles.area()))));
  const std::span whole(counted.data<kernels::Piece>(), tiles.area());
  std::int64_t bundles = 0;
  for (int tile = 0; tile < std::ssize(whole); ++tile) {
    whole[tile] = {bundles, whole[tile].count, tile};
    bundles += whole[tile].count;
  }
  constexpr int run = 1024;
  const auto runs = static_cast<int>(bundles / run + 1);
  plan.bundles = backend.allocate({run * sizeof(kernels::SampleBundle), runs}, PixelType::uint8, 1);
  plan.weights =
      backend.allocate({run * sizeof(kernels::TileWeights), runs}, PixelType::uint8, kernels::bundle);
  list_samples(upload(backend, counted));

  const std::vector<kernels::Piece> pieces = cut_into_pieces(whole);
  plan.extra_pieces = static_cast<int>(pieces.size() - whole.size());
  plan.pieces = upload_table(backend, pieces);
}

/// Two more than a multiple of four: neighbours share a sector, and lines do not share a cache's set.
int halfway_pitch(int size) { return kernels::round_up(size, 4) + 2; }

/// For one slice, in floats.
Extent first_extent(const GriddingPlan& plan) {
  const Extent spectra{plan.ramp.floats_per_row(), plan.angles};
  const Extent halfway{halfway_pitch(plan.size), plan.grid.length()};
  return spectra.area() > halfway.area() ? spectra : halfway;
}

}  // namespace

GriddingPlan::GriddingPlan(Backend& backend, const ScanGeometry& geometry, int slice_size, RampFilter filter)
    : size(slice_size),
      angles(static_cast<int>(geometry.angles.size())),
      ramp(backend, geometry, filter, geometry.axis),
      grid(backend, needed_side(size)) {
  const int side = grid.length();
  const double beta = kernel_beta(static_cast<double>(side) / size);
  build_matrix(backend, *this, geometry.angles, beta);

  // exp(-2πi (i - a)(j - b)/side) = exp(2πi ib/side) · exp(-2πi ij/side) · exp(2πi a(j - b)/side)
  const double a = (side - 1) / 2.0;
  const double b = (size - 1) / 2.0;
  std::vector<std::complex<double>> factors(side);
  for (int i = 0; i < side; ++i) factors[i] = std::polar(1.0, 2 * kernels::pi * i * b / side);
  before = upload_factors(backend, factors, Precision::float32);
  factors.resize(size);
  for (int j = 0; j < size; ++j)
    factors[j] = std::polar(1 / kernel_transform((j - b) / side, beta), 2 * kernels::pi * a * (j - b) / side);
  after = upload_factors(backend, factors, Precision::float32);
}

std::size_t GriddingPlan::bytes_per_slice() const {
  return (first_extent(*this).area() + kernels::wide(grid.length(), grid.length())) * sizeof(float);
}

Gridder::Gridder(Backend& queue, const GriddingPlan& plan, int batch) : queue_(&queue), plan_(&plan) {
  const int slices = kernels::round_up(batch, reals_per_point(queue));
  first_ = queue.allocate(first_extent(plan), PixelType::float32, slices);
  second_ = queue.allocate({plan.grid.length(), plan.grid.length()}, PixelType::float32, slices);
  extra_ = queue.allocate({2 * kernels::tile_side * kernels::tile_side, plan.extra_pieces},
                          PixelType::float32, slices);
}

kernels::Planes<const float> Gridder::run(const RowStack& projections, int first_row, int count) {
  const GriddingPlan& plan = *plan_;
  const int side = plan.grid.length();
  const kernels::RowSpectra spectra =
      plan.ramp.run(*queue_, projections.from<const float>(first_row), count, 0, plan.angles, first_);

  const kernels::TileGrid grid{matrix_of(plan),   plan.pieces.data<kernels::Piece>(),
                               plan.extra_pieces, spectra.groups,
                               second_.data(),    extra_.data()};
  const auto threads_for = [&](int pieces) {
    return Extent{kernels::TileGrid::run, 2 * pieces / kernels::TileGrid::run * spectra.groups};
  };
  queue_->launch(kernels::GatherTiles{grid, spectra}, threads_for(plan.pieces.width()));
  queue_->launch(kernels::AddExtraPieces{grid}, threads_for(plan.extra_pieces),
                 kernels::tile_side * kernels::tile_side);

  const kernels::GridAxis axis{plan.size, plan.before.data<kernels::Complex<float>>(),
                               plan.after.data<kernels::Complex<float>>()};
  const kernels::HalfwayGrid halfway{first_.data(), side, halfway_pitch(plan.size)};
  const std::int64_t pitch = kernels::wide(plan.size, plan.size) + kernels::Planes<float>::gap;
  queue_->launch(kernels::TransformGridColumns{plan.grid.plan(), axis, second_.data(), halfway}, side,
                 spectra.groups);
  queue_->launch(
      kernels::TransformGridRows{plan.grid.plan(), axis, halfway, {second_.data<float>(), plan.size, pitch}},
      plan.size, spectra.groups);
  return {second_.data<float>(), plan.size, pitch};
}

}  // namespace phaseline
