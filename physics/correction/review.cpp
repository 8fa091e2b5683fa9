#include "physics/correction/review.hpp"

#include <map>
#include <utility>

#include "core/kernels/pixels.hpp"
#include "core/text.hpp"
#include "physics/correction/flat_field.hpp"
#include "physics/correction/flux.hpp"
#include "physics/correction/levels.hpp"
#include "physics/correction/screening.hpp"

namespace phaseline {
namespace {

/// The darks of one exposure time.
struct DarkSet {
  SharedSource frames;
  double level = 0;
  /// Made when it is first needed.
  Image average = {};
};

/// Empty, or one pixel for all.
double dark_at(const Image& dark, std::int64_t pixel) {
  return dark.empty() ? 0 : dark.data<double>()[dark.size() == 1 ? 0 : pixel];
}

/// (flat - its own dark)/flux + the projections' dark.
SharedSource rescaled_flats(const SharedSource& flats, Extent extent, const std::vector<double>& flux,
                            const Image& own_dark, const Image& dark) {
  const bool is_uniform = flats->format().extent.area() == 1;
  return make_row_source(
      flats->frames(), {extent, PixelType::float64}, [=](int index, int first_row, const Image& rows) {
        const Image counts(is_uniform ? Extent{1, 1} : rows.extent(), flats->format().type);
        flats->read_rows(index, is_uniform ? 0 : first_row, counts);
        const std::int64_t first = extent.index(0, first_row);
        kernels::with_pixels(counts.data(), counts.type(), [&](const auto* pixels) {
          for (std::int64_t i = 0; i < rows.extent().area(); ++i) {
            const double response =
                kernels::to_counts<double>(pixels[is_uniform ? 0 : i]) - dark_at(own_dark, first + i);
            rows.data<double>()[i] = response / flux[index] + dark_at(dark, first + i);
          }
        });
      });
}

class Reviewer {
 public:
  Reviewer(Scan scan, SharedSource flat_darks, ReviewOptions options, Average average, int threads)
      : result_{std::move(scan)},
        flat_darks_(std::move(flat_darks)),
        options_(options),
        average_(average),
        threads_(threads) {}

  ReviewedScan run() && {
    Scan& scan = result_.scan;
    const Flux flux = flux_of(scan, options_.normalize);
    result_.warnings = flux.warnings;
    std::vector<std::vector<CoarseFrame>> coarse;
    for (const FlatSeries& series : scan.flats) {
      coarse.push_back(coarse_frames(*series.frames, threads_));
      flat_level_ = std::max(flat_level_, median_level(coarse.back()));
    }
    DarkSet& dark = darks_for(*scan.projections, scan.darks);
    std::vector<DarkSet*> flat_darks;
    std::vector<double> responses;
    for (std::size_t series = 0; series < coarse.size(); ++series) {
      const DarkSet& own = *flat_darks.emplace_back(
          &darks_for(*scan.flats[series].frames, flat_darks_ ? flat_darks_ : scan.darks));
      for (std::size_t i = 0; i < coarse[series].size(); ++i) {
        coarse[series][i].correct(own.level, 1 / flux.of_flats[series][i]);
        responses.push_back(coarse[series][i].level());
      }
    }
    std::ranges::sort(responses);
    const double beam = responses.empty() ? 0 : responses[responses.size() * 3 / 4];

    const std::vector<FlatSeries> given = std::exchange(scan.flats, {});
    std::vector<std::vector<double>> kept_flux;
    std::vector<DarkSet*> kept_darks;
    for (std::size_t series = 0; series < given.size(); ++series) {
      const std::vector<int> kept = screen_flats(given[series].frames, coarse[series], beam);
      if (kept.empty()) continue;
      scan.flats.push_back({some_of(given[series].frames, kept), given[series].position});
      kept_darks.push_back(flat_darks[series]);
      kept_flux.emplace_back();
      for (const int index : kept) kept_flux.back().push_back(flux.of_flats[series][index]);
    }
    scan.darks = dark.frames;
    const bool has_other_darks = std::ranges::count(kept_darks, &dark) < std::ssize(kept_darks);
    if (has_other_darks) result_.changes.emplace_back("the flats have darks of their own");
    if (!flux.causes.empty()) result_.changes.push_back("scaled by the " + join(flux.causes, " and the "));
    if (std::ranges::count(flux.of_projections, 1) < std::ssize(flux.of_projections))
      scan.flux = flux.of_projections;
    for (std::size_t series = 0; series < scan.flats.size() && (has_other_darks || !flux.causes.empty());
         ++series)
      rescale(scan.flats[series].frames, kept_flux[series], *kept_darks[series], dark);
    if (!saturated_.empty())
      result_.warnings.push_back(first_few(saturated_, "; ") +
                                 ": pixels of the flat are saturated, so the transmission is wrong there");
    return std::move(result_);
  }

 private:
  static SharedSource some_of(const SharedSource& source, const std::vector<int>& indices) {
    return std::ssize(indices) == source->frames() ? source : select_frames(source, indices);
  }

  /// Those of `darks` whose exposure is nearest to that of `frames`, without the odd ones.
  DarkSet& darks_for(const FrameSource& frames, const SharedSource& darks) {
    std::vector<int> nearest;
    const double wanted = options_.normalize ? frames.label(frames.frames() / 2).exposure_s.value_or(0) : 0;
    const auto mismatch = [&](int index) {
      const double own = darks->label(index).exposure_s.value_or(0);
      return wanted > 0 && own > 0 ? std::abs(std::log(own / wanted)) : 0;
    };
    double least = std::numeric_limits<double>::infinity();
    for (int i = 0; darks && i < darks->frames(); ++i) least = std::min(least, mismatch(i));
    for (int i = 0; darks && i < darks->frames(); ++i) {
      if (mismatch(i) <= least + 0.01) nearest.push_back(i);
    }
    const auto [place, is_new] = dark_sets_.try_emplace({darks.get(), nearest});
    if (is_new && darks) {
      if (std::ssize(nearest) < darks->frames())
        result_.changes.push_back(concat(counted(std::ssize(nearest), "dark"), " matched by exposure"));
      place->second = screen_darks(some_of(darks, nearest));
    }
    return place->second;
  }

  DarkSet screen_darks(const SharedSource& darks) {
    std::vector<CoarseFrame> coarse = coarse_frames(*darks, threads_);
    const double darkest = std::ranges::min(coarse, {}, &CoarseFrame::level).level();
    // A dark's error counts against the beam, and is far more visible behind a sample than a flat's.
    const double beam = flat_level_ > darkest ? flat_level_ - darkest : 0;
    std::vector<bool> is_odd =
        find_outliers(coarse, beam > 0 ? beam / 5 : std::max(std::abs(median_level(coarse)), 1.0));
    if (std::ranges::count(is_odd, true) == 0 && beam > 0) {
      for (std::size_t i = 0; i < coarse.size(); ++i) is_odd[i] = coarse[i].level() > darkest + beam / 2;
    }
    const std::vector<int> kept = keep(*darks, coarse, is_odd, "dark");
    std::vector<CoarseFrame> rest(kept.size());
    std::ranges::transform(kept, rest.begin(), [&](int index) { return coarse[index]; });
    return {some_of(darks, kept), median_level(rest)};
  }

  /// `beam` is the usual response of all flats.
  std::vector<int> screen_flats(const SharedSource& flats, const std::vector<CoarseFrame>& coarse,
                                double beam) {
    std::vector<bool> is_odd(coarse.size());
    if (beam > 0) {
      is_odd = find_outliers(coarse, std::max(median_level(coarse), 0.0));
      // Where most have had no beam, it is those that are odd.
      const bool is_dim = median_level(coarse) < beam / 10;
      for (std::size_t i = 0; i < coarse.size(); ++i)
        is_odd[i] = (is_odd[i] && !is_dim) || coarse[i].level() < beam / 10;
    }
    std::vector<int> kept = keep(*flats, coarse, is_odd, "flat");
    for (const int index : kept) {
      if (coarse[index].is_saturated) saturated_.push_back(name_of_frame(*flats, index, "flat"));
    }
    if (options_.screen && kept.size() == 2 && beam > 0 &&
        std::abs(coarse[kept[0]].level() - coarse[kept[1]].level()) > beam / 4) {
      result_.warnings.push_back(
          concat("two flats disagree by over a quarter, and no third tells which is right: ",
                 name_of_frame(*flats, kept[0], "flat"), " and ", name_of_frame(*flats, kept[1], "flat")));
    }
    return kept;
  }

  std::vector<int> keep(const FrameSource& source, const std::vector<CoarseFrame>& coarse,
                        const std::vector<bool>& is_odd, const std::string& kind) {
    std::vector<int> kept;
    std::vector<std::string> names;
    for (int i = 0; i < source.frames(); ++i) {
      if (!options_.screen || !is_odd[i]) {
        kept.push_back(i);
      } else {
        names.push_back(
            concat(name_of_frame(source, i, kind), " (level ", format_number(coarse[i].level(), 4), ")"));
      }
    }
    if (names.empty()) return kept;
    result_.changes.push_back(counted(std::ssize(names), kind) + " left out");
    result_.warnings.push_back(concat(result_.changes.back(), " for disagreeing with the others: ",
                                      first_few(names, "; "), "; --no-screen keeps all"));
    return kept;
  }

  void rescale(SharedSource& flats, const std::vector<double>& flux, DarkSet& own, DarkSet& dark) const {
    Extent extent = flats->format().extent;
    for (DarkSet* set : {&own, &dark}) {
      if (!set->frames) continue;
      if (set->average.empty()) set->average = average_frames(*set->frames, average_, threads_);
      if (extent.area() == 1) extent = set->average.extent();
      require_reference(*set->frames, extent, "darks", "flats");
    }
    require_reference(*flats, extent, "flats", "darks");
    flats = rescaled_flats(flats, extent, flux, own.average, dark.average);
  }

  ReviewedScan result_;
  SharedSource flat_darks_;
  ReviewOptions options_;
  Average average_;
  int threads_;
  double flat_level_ = 0;
  std::map<std::pair<const FrameSource*, std::vector<int>>, DarkSet> dark_sets_;
  std::vector<std::string> saturated_;
};

}  // namespace

ReviewedScan review(Scan scan, const SharedSource& flat_darks, ReviewOptions options, Average average,
                    int threads) {
  return Reviewer(std::move(scan), flat_darks, options, average, threads).run();
}

}  // namespace phaseline
