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

/// The darks of one scan and one exposure time.
struct DarkSet {
  SharedSource frames;
  double level = 0;
  /// Made when it is first needed.
  Image average = {};
};

/// Frames, with the darks and the flux of each.
struct Exposures {
  SharedSource frames;
  std::vector<DarkSet*> darks;
  std::vector<double> flux;
  std::vector<CoarseFrame> coarse = {};
};

/// Empty, or one pixel for all.
double dark_at(const Image& dark, std::int64_t pixel) {
  return dark.empty() ? 0 : dark.data<double>()[dark.size() == 1 ? 0 : pixel];
}

/// (frame - its own dark)/flux + `dark`.
SharedSource rescaled(const SharedSource& source, Extent extent, const std::vector<double>& flux,
                      const std::vector<Image>& own_darks, const Image& dark) {
  const bool is_uniform = source->format().extent.area() == 1;
  const auto read = [=](int index, int first_row, const Image& rows) {
    const Image counts(is_uniform ? Extent{1, 1} : rows.extent(), source->format().type);
    source->read_rows(index, is_uniform ? 0 : first_row, counts);
    const std::int64_t first = extent.index(0, first_row);
    kernels::with_pixels(counts.data(), counts.type(), [&](const auto* pixels) {
      for (std::int64_t i = 0; i < rows.extent().area(); ++i) {
        const double response =
            kernels::to_counts<double>(pixels[is_uniform ? 0 : i]) - dark_at(own_darks[index], first + i);
        rows.data<double>()[i] = response / flux[index] + dark_at(dark, first + i);
      }
    });
  };
  return labelled(make_row_source(source->frames(), {extent, PixelType::float64}, read),
                  [source](int index, FrameLabel& label) { label = source->label(index); });
}

template <class T>
std::vector<T> some_of(const std::vector<T>& values, const std::vector<int>& indices) {
  std::vector<T> some(indices.size());
  std::ranges::transform(indices, some.begin(), [&](int index) { return values[index]; });
  return some;
}

SharedSource some_of(const SharedSource& source, const std::vector<int>& indices) {
  return std::ssize(indices) == source->frames() ? source : select_frames(source, indices);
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
    std::vector<Exposures> flats;
    for (std::size_t i = 0; i < scan.flats.size(); ++i) {
      const SharedSource& frames = scan.flats[i].frames;
      flats.push_back({frames, {}, flux.of_flats[i], coarse_frames(*frames, threads_)});
      flat_level_ = std::max(flat_level_, median_level(flats.back().coarse));
    }
    const Exposures projections{scan.projections, darks_of(*scan.projections, scan.darks),
                                std::vector<double>(scan.projections->frames(), 1)};
    for (Exposures& series : flats)
      series.darks = darks_of(*series.frames, flat_darks_ ? flat_darks_ : scan.darks);
    screen_flats(flats);

    DarkSet& dark = *projections.darks[0];
    const auto has_other_darks = [&](const Exposures& some) {
      return std::ranges::count(some.darks, &dark) < std::ssize(some.darks);
    };
    const bool flats_differ = std::ranges::any_of(flats, has_other_darks);
    if (flats_differ || has_other_darks(projections))
      result_.changes.emplace_back("each frame takes its own darks");
    if (!flux.causes.empty()) result_.changes.push_back("scaled by the " + join(flux.causes, " and the "));
    if (std::ranges::count(flux.of_projections, 1) < std::ssize(flux.of_projections))
      scan.flux = flux.of_projections;
    if (has_other_darks(projections)) scan.projections = over_dark(projections, dark);
    scan.darks = dark.frames;
    for (std::size_t i = 0; i < flats.size(); ++i)
      scan.flats[i].frames = flats[i].frames && (flats_differ || !flux.causes.empty())
                                 ? over_dark(flats[i], dark)
                                 : flats[i].frames;
    std::erase_if(scan.flats, [](const FlatSeries& series) { return !series.frames; });
    return std::move(result_);
  }

 private:
  /// For each frame, those of `darks` that are of its own scan, and nearest to it in exposure.
  std::vector<DarkSet*> darks_of(const FrameSource& frames, const SharedSource& darks) {
    std::vector<FrameLabel> labels(darks ? darks->frames() : 0);
    for (int i = 0; i < std::ssize(labels); ++i) labels[i] = darks->label(i);
    std::vector<DarkSet*> sets(frames.frames());
    std::vector<double> mismatches(labels.size());
    for (int index = 0; index < frames.frames(); ++index) {
      const FrameLabel own = labels.empty() ? FrameLabel() : frames.label(index);
      std::ranges::transform(labels, mismatches.begin(),
                             [&](const FrameLabel& label) { return mismatch(own, label); });
      const double least = labels.empty() ? 0 : std::ranges::min(mismatches);
      std::vector<int> nearest;
      for (int i = 0; i < std::ssize(labels); ++i) {
        if (mismatches[i] <= least + 0.05) nearest.push_back(i);
      }
      const auto [place, is_new] = dark_sets_.try_emplace({darks.get(), nearest});
      if (is_new && darks) place->second = screen_darks(some_of(darks, nearest));
      if (is_new && nearest.size() < labels.size())
        result_.changes.push_back(concat("a set of ", counted(std::ssize(nearest), "dark")));
      sets[index] = &place->second;
    }
    return sets;
  }

  [[nodiscard]] double mismatch(const FrameLabel& frame, const FrameLabel& dark) const {
    constexpr double of_another_scan = 1000;
    const double wanted = options_.normalize ? frame.exposure_s.value_or(0) : 0;
    const double own = dark.exposure_s.value_or(0);
    return (frame.scan == dark.scan ? 0 : of_another_scan) +
           (wanted > 0 && own > 0 ? std::abs(std::log(own / wanted)) : 0);
  }

  DarkSet screen_darks(const SharedSource& darks) {
    const std::vector<CoarseFrame> coarse = coarse_frames(*darks, threads_);
    const std::vector<int> kept = keep(*darks, coarse, odd_darks(coarse, flat_level_), "dark");
    return {some_of(darks, kept), median_level(some_of(coarse, kept))};
  }

  /// A series with nothing left loses its frames.
  void screen_flats(std::vector<Exposures>& flats) {
    std::map<int, std::vector<Exposures*>> of_scan;
    for (Exposures& series : flats) {
      for (std::size_t i = 0; i < series.coarse.size(); ++i)
        series.coarse[i].correct(series.darks[i]->level, 1 / series.flux[i]);
      of_scan[series.frames->label(0).scan].push_back(&series);
    }
    for (const auto& [number, all] : of_scan) {
      std::vector<double> levels;
      for (const Exposures* series : all)
        std::ranges::transform(series->coarse, std::back_inserter(levels), &CoarseFrame::level);
      std::ranges::sort(levels);
      const double beam = levels[levels.size() * 3 / 4];
      for (Exposures* series : all) {
        const std::vector<bool> is_odd = options_.flats_are_stepped ? std::vector<bool>(series->coarse.size())
                                                                    : odd_flats(series->coarse, beam);
        const std::vector<int> kept = keep(*series->frames, series->coarse, is_odd, "flat");
        *series = {kept.empty() ? nullptr : some_of(series->frames, kept), some_of(series->darks, kept),
                   some_of(series->flux, kept), some_of(series->coarse, kept)};
      }
      warn_of_flats(all, beam);
    }
  }

  /// Of those that are kept.
  void warn_of_flats(const std::vector<Exposures*>& all, double beam) {
    std::map<double, std::string> by_level;
    std::vector<std::string> saturated;
    std::vector<std::string> unlit;
    for (const Exposures* series : all) {
      for (int i = 0; i < std::ssize(series->coarse); ++i) {
        const std::string name = name_of_frame(*series->frames, i, "flat");
        by_level.emplace(series->coarse[i].level(), name);
        if (series->coarse[i].is_saturated) saturated.push_back(name);
        if (options_.flats_are_stepped && series->coarse[i].level() < beam / 1000) unlit.push_back(name);
      }
    }
    if (!unlit.empty()) {
      warn(first_few(unlit, "; ") +
           ": the flat has no light; unless masks shut it out at that step, or another series has the step, "
           "the results may be wrong");
    }
    if (!saturated.empty())
      warn(first_few(saturated, "; ") +
           ": pixels of the flat are saturated, so the transmission is wrong there");
    const auto& [low, dimmest] = *by_level.begin();
    const auto& [high, brightest] = *by_level.rbegin();
    if (options_.screen && !options_.flats_are_stepped && beam > 0 && high - low > beam / 4) {
      warn(concat("the flats disagree by over a quarter, and all are used: ", dimmest, " has the level ",
                  format_number(low, 4), ", and ", brightest, " has ", format_number(high, 4),
                  "; did the beam change, or was the sample in it?"));
    }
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
    warn(concat(result_.changes.back(), " for disagreeing with the others: ", first_few(names, "; "),
                "; --no-screen keeps all"));
    return kept;
  }

  /// A series may stand at two places of a scan.
  void warn(const std::string& text) {
    if (std::ranges::count(result_.warnings, text) == 0) result_.warnings.push_back(text);
  }

  /// As if they had had a flux of 1, and that dark.
  SharedSource over_dark(const Exposures& some, DarkSet& dark) const {
    Extent extent = some.frames->format().extent;
    const auto average_of = [&](DarkSet* set) {
      if (!set->frames) return Image();
      if (set->average.empty()) set->average = average_frames(*set->frames, average_, threads_);
      if (extent.area() == 1) extent = set->average.extent();
      require_reference(*set->frames, extent, "darks", "other frames");
      return set->average;
    };
    std::vector<Image> own_darks(some.darks.size());
    std::ranges::transform(some.darks, own_darks.begin(), average_of);
    const Image common = average_of(&dark);
    require_reference(*some.frames, extent, "flats", "darks");
    return rescaled(some.frames, extent, some.flux, own_darks, common);
  }

  ReviewedScan result_;
  SharedSource flat_darks_;
  ReviewOptions options_;
  Average average_;
  int threads_;
  /// With its dark.
  double flat_level_ = 0;
  std::map<std::pair<const FrameSource*, std::vector<int>>, DarkSet> dark_sets_;
};

}  // namespace

ReviewedScan review(Scan scan, const SharedSource& flat_darks, ReviewOptions options, Average average,
                    int threads) {
  return Reviewer(std::move(scan), flat_darks, options, average, threads).run();
}

}  // namespace phaseline
