#include "physics/retrieval/fit/forward_model.hpp"

#include "core/operations.hpp"
#include "physics/retrieval/fit/grids.hpp"

namespace phaseline {
namespace {

/// A fit leaves out what a less magnified hologram sees far beyond the frame; here every pixel is wanted.
FitGrid whole_grid(const HologramSetup& setup, bool is_periodic) {
  FitGrid grid = holographic_grid(setup, 1, is_periodic);
  require(std::ranges::count(grid.fitted, Region{{}, setup.frame}) == setup.count(),
          "the magnifications differ too much for one grid", is_periodic ? " that is periodic" : "",
          "; make a model for each distance");
  return grid;
}

/// Each sample takes the nearest pixel.
LineMap edge_padding(int pixels, int samples, int origin) {
  LineMap map{pixels, {}};
  for (int sample = 0; sample < samples; ++sample)
    map.rows.push_back({{std::clamp(sample - origin, 0, pixels - 1), 1}});
  return map;
}

Resampler edge_padder(Backend& backend, const HologramSetup& setup, const FitGrid& grid, bool is_adjoint) {
  const LineMap x = edge_padding(setup.frame.width, grid.extent.width, grid.origin.x);
  const LineMap y = edge_padding(setup.frame.height, grid.extent.height, grid.origin.y);
  if (is_adjoint) return {backend, x.transposed(), y.transposed(), setup.precision};
  return {backend, x, y, setup.precision};
}

}  // namespace

ForwardModel::ForwardModel(Backend& backend, const HologramSetup& setup, bool is_periodic)
    : backend_(&backend),
      grid_(whole_grid(setup, is_periodic)),
      model_(backend, setup, grid_),
      pad_(edge_padder(backend, setup, grid_, false)),
      fold_(edge_padder(backend, setup, grid_, true)),
      padded_maps_(backend.allocate(grid_.extent, real_type(setup.precision), setup.maps())),
      padded_gradient_(backend.allocate(grid_.extent, real_type(setup.precision), setup.maps())),
      transposed_images_(
          backend.allocate(setup.frame.transposed(), real_type(setup.precision), setup.count())) {}

void ForwardModel::forward(const Image& maps, const Image& images) {
  pad_.run(maps, padded_maps_);
  model_.forward(padded_maps_, transposed_images_);
  paste(*backend_, transposed_images_, images, {.transpose = true});
}

void ForwardModel::adjoint(const Image& maps, const Image& weights, const Image& gradient) {
  // The waves are made again, which spares the caller from keeping those of every frame.
  pad_.run(maps, padded_maps_);
  model_.forward(padded_maps_, transposed_images_);
  paste(*backend_, weights, transposed_images_, {.transpose = true});
  model_.adjoint(padded_maps_, transposed_images_, padded_gradient_);
  fold_.run(padded_gradient_, gradient);
}

}  // namespace phaseline
