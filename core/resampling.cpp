#include "core/resampling.hpp"

#include "core/decimation.hpp"
#include "core/resampling_kernels.hpp"

namespace phaseline {
namespace {

/// The inverse transform, up to Nyquist's frequency, of a blur and of a pixel's width over a sample's own.
class DetectorResponse {
 public:
  DetectorResponse(double width, double sigma) : body_(width / 2 + 3 * sigma) {
    const int frequencies = 16 * static_cast<int>(std::ceil(reach()));
    std::vector<double> gains(frequencies);
    const auto frequency = [&](int k) { return (k + 0.5) / (2 * frequencies); };
    for (int k = 0; k < frequencies; ++k) {
      const double f = frequency(k);
      gains[k] = sinc(f * width) / sinc(f) * std::exp(-2 * std::pow(kernels::pi * sigma * f, 2));
    }
    // A wide response is smooth.
    steps_ = std::max(1, 256 / static_cast<int>(std::ceil(body_)));
    steps_ += steps_ % 2;
    values_.resize(static_cast<std::size_t>(reach() * steps_) + 2);
    for (int i = 0; i < std::ssize(values_); ++i) {
      const double x = static_cast<double>(i) / steps_;
      for (int k = 0; k < frequencies; ++k)
        values_[i] += gains[k] * std::cos(2 * kernels::pi * frequency(k) * x);
      values_[i] *= std::pow(std::cos(kernels::pi / 2 * std::clamp((x - body_) / tail, 0.0, 1.0)), 2);
    }
  }

  [[nodiscard]] double reach() const { return body_ + tail; }

  double operator()(double x) const {
    const double at = std::abs(x) * steps_;
    const auto below = static_cast<std::size_t>(at);
    return std::lerp(values_[below], values_[below + 1], at - std::floor(at));
  }

 private:
  /// The cut at Nyquist's frequency rings, and that is faded out over this many samples.
  static constexpr double tail = 4;

  double body_;
  int steps_;
  std::vector<double> values_;
};

void normalise(std::vector<LineMap::Term>& row) {
  double sum = 0;
  for (const LineMap::Term& term : row) sum += term.weight;
  std::erase_if(row, [&](const LineMap::Term& term) { return std::abs(term.weight) < 1e-9 * sum; });
  for (LineMap::Term& term : row) term.weight /= sum;
}

Image upload_taps(Backend& backend, const LineMap& map, Precision precision) {
  std::size_t longest = 1;
  for (const auto& row : map.rows) longest = std::max(longest, row.size());
  const Extent extent{static_cast<int>(map.rows.size()), static_cast<int>(longest)};
  const Image table(extent, complex_type(precision));
  with_real(precision, [&]<class Real>(Real) {
    auto* taps = table.data<kernels::Tap<Real>>();
    std::fill_n(taps, extent.area(), kernels::Tap<Real>{});
    for (int output = 0; output < extent.width; ++output) {
      int k = 0;
      for (const LineMap::Term& term : map.rows[output])
        taps[extent.index(output, k++)] = {term.input, static_cast<Real>(term.weight)};
    }
  });
  return upload(backend, table);
}

}  // namespace

Positions Positions::spanning(int inputs, int outputs) {
  const double spacing = static_cast<double>(inputs) / outputs;
  return {inputs, outputs, (spacing - 1) / 2, spacing};
}

LineMap LineMap::transposed() const {
  LineMap result{static_cast<int>(rows.size()), std::vector<std::vector<Term>>(inputs)};
  for (int output = 0; output < std::ssize(rows); ++output) {
    for (const Term& term : rows[output]) result.rows[term.input].push_back({output, term.weight});
  }
  return result;
}

LineMap interpolation(const Positions& positions) {
  const int nodes = std::min(4, positions.inputs);
  LineMap map{positions.inputs};
  for (int output = 0; output < positions.outputs; ++output) {
    const double x = std::clamp(positions.at(output), -0.5, positions.inputs - 0.5);
    const int first = std::clamp(static_cast<int>(std::floor(x)) - 1, 0, positions.inputs - nodes);
    auto& row = map.rows.emplace_back();
    for (int node = first; node < first + nodes; ++node) {
      double weight = 1;
      for (int other = first; other < first + nodes; ++other)
        weight *= other == node ? 1 : (x - other) / (node - other);
      row.push_back({node, weight});
    }
  }
  return map;
}

LineMap averaging(const Positions& positions) {
  LineMap map{positions.inputs};
  for (int output = 0; output < positions.outputs; ++output) {
    const double low = positions.at(output) - positions.spacing / 2;
    const double high = low + positions.spacing;
    auto& row = map.rows.emplace_back();
    for (auto input = static_cast<int>(std::floor(low + 0.5)); input - 0.5 < high; ++input) {
      row.push_back({std::clamp(input, 0, positions.inputs - 1),
                     std::min(high, input + 0.5) - std::max(low, input - 0.5)});
    }
    normalise(row);
  }
  return map;
}

LineMap detection(const Positions& positions, double sigma, Border border) {
  const DetectorResponse response(positions.spacing, sigma);
  LineMap map{positions.inputs};
  for (int output = 0; output < positions.outputs; ++output) {
    const double x = positions.at(output);
    auto& row = map.rows.emplace_back();
    for (auto input = static_cast<int>(std::ceil(x - response.reach())); input < x + response.reach();
         ++input)
      row.push_back({kernels::source_index(border, input, positions.inputs), response(input - x)});
    normalise(row);
  }
  return map;
}

Resampler::Resampler(Backend& backend, const LineMap& along_x, const LineMap& along_y, Precision precision)
    : backend_(&backend),
      along_x_(upload_taps(backend, along_x, precision)),
      along_y_(upload_taps(backend, along_y, precision)),
      is_x_first_(along_y.inputs < along_y_.width()),
      between_(backend.allocate(
          is_x_first_ ? Extent{along_x_.width(), along_y.inputs} : Extent{along_x.inputs, along_y_.width()},
          real_type(precision), 1)) {}

void Resampler::run(const Image& in, const Image& out, bool add) const {
  for (int frame = 0; frame < in.frames(); ++frame) {
    if (is_x_first_) {
      backend_->launch<kernels::MapRows>(between_, in.frame(frame), along_x_, false);
      backend_->launch<kernels::MapColumns>(out.frame(frame), between_, along_y_, add);
    } else {
      backend_->launch<kernels::MapColumns>(between_, in.frame(frame), along_y_, false);
      backend_->launch<kernels::MapRows>(out.frame(frame), between_, along_x_, add);
    }
  }
}

}  // namespace phaseline
