#include "apps/commands/init/from_scan.hpp"

#include "apps/settings/types.hpp"
#include "core/io/file.hpp"
#include "physics/correction/photon_count.hpp"

namespace phaseline::app {
namespace {

/// Writes YAML line by line, and keeps count of what it had to make up.
class ExperimentWriter {
 public:
  ExperimentWriter(const RetrievalData& data, const Job& job) : data_(&data), job_(&job) {}

  std::string write(const std::string& name, Summary& summary) && {
    text_ = concat("# An experiment like ", quote(name),
                   ". Describe your sample below, then run `phaseline check`.\n");
    write_source();
    write_sample();
    write_detector(summary);
    write_scan();
    if (!guessed_.empty())
      job_->warn("the scan does not say its ", join(guessed_, ", "),
                 "; replace the guesses in the file, or give them as flags");
    summary["guessed"] = guessed_;
    return text_;
  }

 private:
  [[nodiscard]] const Retrieval& retrieval() const { return data_->settings.retrieval; }
  [[nodiscard]] Extent frame() const { return data_->scans[0].projections->format().extent; }

  void entry(const std::string& key, const std::string& value, const std::string& comment = "") {
    text_ += concat("  ", key, ": ", value, comment.empty() ? "" : "   # " + comment, "\n");
  }
  void entry(const std::string& key, Fact fact, const std::string& value, const std::string& guess) {
    if (data_->settings.knows(fact)) return entry(key, value);
    entry(key, guess, "a guess: the scan does not say");
    guessed_.push_back(replace_all(key, "_", " "));
  }

  /// One value, or a list with one for each distance.
  template <class Read>
  [[nodiscard]] std::string distances(const Read& read) const {
    Words all;
    for (const Geometry& geometry : retrieval().geometries)
      all.push_back(to_text(read(geometry), shown_digits));
    return all.size() == 1 ? all[0] : concat("[", join(all, ", "), "]");
  }

  void write_source() {
    text_ += "\nsource:\n";
    entry("energy", Fact::energy, to_text(retrieval().energy, 7), "20 keV");
    if (data_->settings.spectrum.size() > 1) {
      text_ += "  # That is the mean of the scan's spectrum; `spectrum` in its place states the whole.\n";
      job_->warn("the scan has a spectrum, and the file only its mean energy");
    }
    if (!retrieval().geometries[0].source_distance) return;
    entry("distance", distances([](const Geometry& one) { return one.source_distance.value_or(Length()); }),
          "to the sample");
  }

  void write_sample() {
    const Length radius = retrieval().sample_pixel_size().x * (0.3 * frame().width);
    text_ += concat("\nsample:   # a stand-in\n  - {name: rod, shape: cylinder, radius: ", to_text(radius, 3),
                    ", material: PMMA}\n");
  }

  void write_detector(Summary& summary) {
    const auto [x, y] = retrieval().pixel_size;
    text_ += "\ndetector:\n";
    entry("distance", Fact::distance, distances([](const Geometry& one) { return one.distance; }), "10 cm");
    entry("pixel_size", Fact::pixel_size,
          x == y ? to_text(x, 7) : concat("{x: ", to_text(x, 7), ", y: ", to_text(y, 7), "}"), to_text(x));
    entry("width", concat(frame().width));
    entry("height", concat(frame().height));
    const Scan& scan = data_->scans[0];
    if (const auto exposure = scan.projections->label(0).exposure_s; exposure > 0.0)
      entry("exposure", concat(*exposure, " s"));
    const std::optional<PhotonCount> count = count_photons(scan);
    if (!count) {
      text_ += "  # photons: 10000   # unknown: the scan has no flats with counts\n";
      return;
    }
    const std::string counts = format_number(count->counts, 4);
    entry("photons", concat(rounded_to_digits(count->photons, 4)),
          count->photons == count->counts
              ? "the flats' counts, less the dark"
              : concat("as many as give the flats' noise; they have ", counts, " counts"));
    text_ +=
        "  # Those were detected. A screen misses some, so the true dose is higher; `scintillator` describes "
        "it.\n";
    summary.add({{"counts", count->counts}, {"photons", count->photons}});
  }

  void write_angles() {
    const std::vector<double>& angles = data_->angles_deg;
    const auto count = static_cast<double>(angles.size());
    std::vector<double> sorted = angles;
    std::ranges::sort(sorted);
    if (std::ranges::is_sorted(angles, std::greater<>())) sorted = angles;
    const double step = (sorted.back() - sorted.front()) / (count - 1);
    bool is_even = true;
    for (int i = 0; i < std::ssize(angles); ++i)
      is_even = is_even && std::abs(angles[i] - sorted[0] - i * step) < std::abs(step) / 4;
    entry("type", "tomography");
    entry("projections", concat(angles.size()));
    entry("start", concat(sorted[0], " deg"));
    entry("range", concat(step * count, " deg"),
          is_even ? "without its end" : "in even steps, which the scan's are not");
    if (const auto offset = data_->orientation.axis_offset_px)
      entry("axis_offset", to_text(retrieval().sample_pixel_size().x * *offset));
  }

  void write_scan() {
    const Scan& scan = data_->scans[0];
    const std::vector<double>& angles = data_->angles_deg;
    text_ += "\nscan:\n";
    if (!angles.empty() && std::ranges::min(angles) < std::ranges::max(angles)) {
      write_angles();
    } else {
      entry("frames", concat(scan.projections->frames()));
      if (angles.empty() && scan.projections->frames() > 1)
        job_->warn(
            "the scan states no angles, so its frames are taken for radiographs; --angles 180deg gives them");
    }
    // A constant in place of frames has one pixel.
    const auto count_of = [](const SharedSource& frames) {
      return frames && frames->format().extent.area() > 1 ? frames->frames() : 0;
    };
    int flats = 0;
    for (const FlatSeries& series : scan.flats) flats += count_of(series.frames);
    if (flats > 0) entry("flats", concat(flats));
    if (count_of(scan.darks) > 0) entry("darks", concat(count_of(scan.darks)));
  }

  const RetrievalData* data_;
  const Job* job_;
  std::string text_;
  Words guessed_;
};

}  // namespace

std::string experiment_from(RetrievalRequest request, const Job& job, Summary& summary) {
  request.dispensable = {Fact::energy, Fact::distance, Fact::pixel_size, Fact::material};
  const RetrievalData data = gather(request, {}, Precision::float32, job.threads);
  job.warn(data.warnings);
  return ExperimentWriter(data, job).write(io::last_name(request.inputs[0]), summary);
}

}  // namespace phaseline::app
