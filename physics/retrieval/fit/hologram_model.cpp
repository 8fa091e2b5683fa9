#include "physics/retrieval/fit/hologram_model.hpp"

#include "core/decimation.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline {
namespace {

/// A few lines that transmit as the whole spectrum does, and share its first rings of contrast transfer.
std::vector<Attenuated> few_lines(std::vector<Attenuated> lines) {
  if (lines.empty()) return {{1, 1}};
  std::ranges::sort(lines, {}, &Attenuated::relative_energy);
  // A table that gives no energies only hardens the beam.
  if (lines.front().relative_energy == lines.back().relative_energy) return lines;
  const auto line_at = [&lines](Energy energy) -> Attenuated {
    const double relative = in(energy, units::keV);
    const auto above = std::ranges::upper_bound(lines.begin() + 1, lines.end() - 1, relative, {},
                                                &Attenuated::relative_energy);
    const Attenuated& below = *std::prev(above);
    const double gap = above->relative_energy - below.relative_energy;
    const double t = gap > 0 ? std::log(relative / below.relative_energy) /
                                   std::log(above->relative_energy / below.relative_energy)
                             : 0;
    // Between its edges, each constant is a power of the energy.
    const auto between = [t](double low, double high) { return std::pow(low, 1 - t) * std::pow(high, t); };
    return {0, between(below.relative_mu, above->relative_mu), relative,
            between(below.relative_delta, above->relative_delta)};
  };
  const auto probes = [&](Energy energy) {
    const Attenuated line = line_at(energy);
    std::vector<double> values{std::exp(-line.relative_mu)};
    for (const double rings : {0.5, 1.0, 2.0, 4.0}) {
      values.push_back(std::sin(kernels::pi * rings / line.relative_energy));
      values.push_back(std::cos(kernels::pi * rings / line.relative_energy));
    }
    return values;
  };
  Spectrum spectrum;
  for (const Attenuated& line : lines) spectrum.push_back({line.relative_energy * units::keV, line.share});
  constexpr double tolerance = 0.01;
  spectrum = reduce_spectrum(spectrum, probes, tolerance).lines;
  std::vector<Attenuated> few;
  for (const Line& line : spectrum) {
    few.push_back(line_at(line.energy));
    few.back().share = line.photons / total_photons(spectrum);
  }
  return few;
}

std::vector<SpectralLine> lines_of(const HologramSetup& setup, const FitGrid& grid) {
  std::vector<SpectralLine> lines;
  for (const Attenuated& line : setup.spectrum) {
    const double turns = -line.relative_delta * line.relative_energy / (2 * kernels::pi);
    const double log2_amplitude = -line.relative_mu / std::numbers::ln2;
    using Interactions = std::vector<kernels::Interaction<double>>;
    lines.push_back({{line.share, 0},
                     setup.free_absorption ? Interactions{{0, turns}, {log2_amplitude, 0}}
                                           : Interactions{{setup.kappa * log2_amplitude, turns}},
                     fresnel_chirp(grid.extent, {setup.pixel.x * grid.step, setup.pixel.y * grid.step},
                                   setup.energy * line.relative_energy)});
  }
  return lines;
}

bool samples_are_pixels(const HologramSetup& setup, const FitGrid& grid) {
  const Region whole{{}, grid.binned(setup.frame)};
  const auto is_plain = [](const HologramSetup::Hologram& hologram) {
    return hologram.zoom == 1 && hologram.blur.x.value() == 0 && hologram.blur.y.value() == 0;
  };
  return grid.step >= 1 && std::ranges::all_of(setup.holograms, is_plain) &&
         std::ranges::count(grid.fitted, whole) == setup.count();
}

/// One of the two directions of an image.
struct Direction {
  int Extent::*size;
  int Offset::*offset;
  Length Lengths::*length;
};

/// What each hologram's pixels take from the samples along one direction, and the run of samples that they
/// take from, whose first is their input 0.
struct DetectorMaps {
  DetectorMaps(const HologramSetup& setup, const FitGrid& grid, Direction along)
      : first(grid.extent.*along.size) {
    const double centre = setup.frame.*along.size / 2.0;
    int last = 0;
    for (int index = 0; index < setup.count(); ++index) {
      const HologramSetup::Hologram& hologram = setup.holograms[index];
      const Region& fitted = grid.fitted[index];
      // A hologram is magnified about the centre of the frame.
      const double first_pixel =
          centre + ((fitted.origin.*along.offset + 0.5) * grid.binning() - centre) / hologram.zoom;
      const Positions positions{grid.extent.*along.size, fitted.extent.*along.size,
                                grid.origin.*along.offset + first_pixel / grid.step - 0.5,
                                grid.binning() / (hologram.zoom * grid.step)};
      const double sigma =
          in(hologram.blur.*along.length, setup.pixel.*along.length) / (grid.step * fwhm_per_sigma);
      auto& rows = maps.emplace_back(detection(positions, sigma, Border::periodic)).rows;
      rows.insert(rows.begin(), fitted.origin.*along.offset, {});
      rows.resize(grid.binned(setup.frame).*along.size);
      for (const auto& row : rows) {
        for (const LineMap::Term& term : row) {
          first = std::min(first, term.input);
          last = std::max(last, term.input);
        }
      }
    }
    for (LineMap& map : maps) {
      map.inputs = last + 1 - first;
      for (auto& row : map.rows) {
        for (LineMap::Term& term : row) term.input -= first;
      }
    }
  }

  int first;
  std::vector<LineMap> maps;
};

}  // namespace

HologramSetup::HologramSetup(const Retrieval& retrieval, Extent size)
    : frame(size),
      pixel(retrieval.sample_pixel_size()),
      energy(retrieval.energy),
      spectrum(few_lines(retrieval.hardening)),
      kappa(1 / retrieval.delta_beta),
      free_absorption(retrieval.frees_absorption()),
      precision(retrieval.precision) {
  const double magnification = retrieval.geometries[retrieval.reference_input()].magnification();
  for (int input = 0; input < std::ssize(retrieval.geometries); ++input) {
    const Geometry& geometry = retrieval.geometries[input];
    holograms.push_back(
        {geometry.effective_distance(), geometry.magnification() / magnification, retrieval.blur(input)});
  }
}

kernels::Chirp HologramSetup::mean_chirp() const {
  double lambda_z = 0;
  for (const Hologram& hologram : holograms)
    lambda_z += (wavelength_of(energy) * hologram.distance).value() / count();
  return {kernels::pi * lambda_z / std::pow(pixel.x.value(), 2),
          kernels::pi * lambda_z / std::pow(pixel.y.value(), 2)};
}

HologramModel::HologramModel(Backend& backend, const HologramSetup& setup, const FitGrid& grid)
    : step_(grid.step) {
  DiffractionSpec spec{{.grid = grid.extent,
                        .window = {grid.origin, grid.binned(setup.frame)},
                        .lines = lines_of(setup, grid),
                        .precision = setup.precision}};
  for (const HologramSetup::Hologram& hologram : setup.holograms)
    spec.distances.push_back(hologram.distance.value());
  if (!samples_are_pixels(setup, grid)) {
    const DetectorMaps x(setup, grid, {&Extent::width, &Offset::x, &Lengths::x});
    const DetectorMaps y(setup, grid, {&Extent::height, &Offset::y, &Lengths::y});
    spec.window = {{x.first, y.first}, {x.maps[0].inputs, y.maps[0].inputs}};
    // The images are transposed, so y runs along their rows.
    for (int index = 0; index < setup.count(); ++index) {
      detectors_.emplace_back(backend, y.maps[index], x.maps[index], setup.precision);
      spreaders_.emplace_back(backend, y.maps[index].transposed(), x.maps[index].transposed(),
                              setup.precision);
    }
    intensity_ = backend.allocate(spec.window.extent.transposed(), real_type(setup.precision), setup.count());
  }
  diffraction_ = prepare(backend, spec);
}

void HologramModel::set_shift(int hologram, Shift shift) {
  diffraction_->set_shift(hologram, shift.x / step_, shift.y / step_);
}

void HologramModel::forward(const Image& maps, const Image& images) {
  diffraction_->forward(maps, detectors_.empty() ? images : intensity_);
  for (int index = 0; index < std::ssize(detectors_); ++index)
    detectors_[index].run(intensity_.frame(index), images.frame(index));
}

void HologramModel::adjoint(const Image& maps, const Image& weights, const Image& gradient) {
  for (int index = 0; index < std::ssize(spreaders_); ++index)
    spreaders_[index].run(weights.frame(index), intensity_.frame(index));
  diffraction_->adjoint(maps, spreaders_.empty() ? weights : intensity_, gradient);
}

}  // namespace phaseline
