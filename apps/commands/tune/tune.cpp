#include "apps/commands/command.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/report/report.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/analysis/delta_beta_estimate.hpp"
#include "physics/analysis/fresnel_number_estimate.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// To three digits, without an exponent.
std::string rounded(double value) {
  return format_number(to_number(format_number(value, 3)).value_or(value));
}

/// The frame with all its corrections, which is a retrieval at no distance.
Image corrected_frame(Backend& backend, const RetrievalData& data) {
  const Retrieval& given = data.settings.retrieval;
  const Retrieval contact{.energy = given.energy,
                          .geometries = {{}},
                          .pixel_size = given.pixel_size,
                          .delta_beta = 1,
                          .quantity = Quantity::transmission,
                          .region = given.region,
                          .corrections = given.corrections};
  const RetrievalPlan plan(backend, contact, data.scans);
  Image frame = backend.allocate(plan.window.extent, PixelType::float32, 1);
  Retriever retriever(backend, plan, 1);
  const Image raw = upload(backend, data.scans[0].projections->read(0));
  retriever.run({raw}, 0, frame);
  backend.wait();
  return frame;
}

/// Where a blurred copy of the frame departs most from its mean.
Offset strongest_feature(Backend& backend, const Image& frame) {
  const Extent block{std::min(frame.width(), 4), std::min(frame.height(), 4)};
  const Image coarse = download(backend, bin(backend, frame, block));
  const std::vector<double> values = to_doubles(coarse);
  const double mean = census_of(backend, frame).sum / static_cast<double>(frame.size());
  const auto departure = [&](double value) { return std::abs(value - mean); };
  const auto at = static_cast<int>(std::ranges::max_element(values, {}, departure) - values.begin());
  return {at % coarse.width() * block.width, at / coarse.width() * block.height};
}

/// One frame, and what has been found out about it.
class Tuner {
 public:
  Tuner(Job& job, const RetrievalData& data)
      : backend_(&job.backend()),
        settings_(&data.settings),
        job_(&job),
        frame_(corrected_frame(*backend_, data)),
        found_(data.settings.retrieval) {
    found_.region.reset();
    found_.corrections = {};
    found_.support = {};
    found_.padded_size.reset();
    found_.precision = Precision::float32;
  }

  void estimate_ratio(const std::string& series) {
    const DeltaBetaEstimate survey = estimate_delta_beta(*backend_, frame_, found_);
    const double own = settings_->knows(Fact::material) ? found_.delta_beta : unknown;
    Summary& verdict = report_.verdict;
    if (survey.delta_beta) {
      verdict.line("delta/beta", rounded(*survey.delta_beta),
                   ", where the edge fringes vanish; most edges say ", rounded(survey.range[0]), " to ",
                   rounded(survey.range[1]));
    } else {
      verdict.line("delta/beta", "cannot tell: ", survey.doubt);
    }
    if (std::isfinite(own))
      verdict.line("given", format_number(own, 4),
                   settings_->material.empty() ? "" : " for " + settings_->material);
    verdict.line("noise", format_number(100 * survey.noise, 2), "% of the beam");
    verdict.add({{"delta_beta", survey.delta_beta.value_or(unknown)}, {"noise", survey.noise}});
    conclude(survey.doubt);
    job_->warn(advice_on(found_));
    found_.delta_beta = survey.delta_beta.value_or(300);
    const double span = survey.delta_beta ? 8 : 30;
    const std::string around = concat(found_.delta_beta / span, ":", found_.delta_beta * span, ":25:log");
    set_series("delta_beta", series.empty() ? around : series, found_.delta_beta);
    report_.marks = {{"delta_beta", own, "given"}};
    Report::Column& fringed =
        report_.columns.emplace_back(Report::Column{"Share of edge pixels with a fringe", "fringed_share"});
    for (const double ratio : report_.axes[0].numbers) {
      fringed.values.push_back(survey.fringed_share(ratio));
      shown_.push_back(found_);
      shown_.back().delta_beta = ratio;
    }
    if (survey.votes.empty()) return;
    Plot votes{"Where each edge pixel loses its fringe", "δ/β", "Pixels", survey.ratios};
    votes.lines = {{"votes", survey.votes}};
    votes.logarithmic_x = true;
    report_.plots = {votes};
  }

  /// `length` is from the source to the detector, if that is what is known.
  void estimate_distance(std::optional<Length> length) {
    const FresnelNumberEstimate survey =
        estimate_fresnel_number(*backend_, frame_, in(found_.pixel_size.y, found_.pixel_size.x));
    const double number = survey.fresnel_number.value_or(unknown);
    const bool has_scale = settings_->knows(Fact::energy) && settings_->knows(Fact::pixel_size);
    require(has_scale || !length, "--source-to-detector needs --energy and --pixel-size");
    if (length && survey.fresnel_number) {
      found_.geometries[0].source_distance = source_within(*length, number);
      has_found_source_ = true;
    }
    const double distance = has_scale ? distance_for(number) : unknown;
    Summary& verdict = report_.verdict;
    if (survey.fresnel_number) {
      const char* why_not = has_scale ? "none gives this number with that source distance and pixel"
                                      : "needs --energy and --pixel-size";
      verdict.line("Fresnel number", format_number(number, 4), ", from ", std::lround(survey.rings),
                   " rings");
      verdict.line("distance", std::isfinite(distance) ? to_text(distance * units::m, 4) : why_not);
    } else {
      verdict.line("Fresnel number", "cannot tell: ", survey.doubt);
    }
    if (settings_->knows(Fact::distance)) verdict.line("given", to_text(found_.geometries[0].distance));
    verdict.add({{"fresnel_number", number}, {"distance_m", distance}});
    if (has_scale && survey.fresnel_number) describe_source(number);
    conclude(survey.doubt);
    found_.method = Method::ctf;
    if (!settings_->knows(Fact::material)) found_.delta_beta = 1000;
    if (!found_.beta) found_.quantity = Quantity::phase;
    const double centre = survey.fresnel_number.value_or(0.005);
    const double span = survey.fresnel_number ? 1.5 : 10;
    set_series("fresnel_number", concat(centre / span, ":", centre * span, ":21:log"), centre);
    Report::Column& match = report_.columns.emplace_back(Report::Column{"Match of the rings", "ring_score"});
    for (const double tried : report_.axes[0].numbers) {
      const auto nearest = static_cast<std::size_t>(
          std::ranges::lower_bound(survey.candidates, tried * 0.9995) - survey.candidates.begin());
      match.values.push_back(nearest < survey.scores.size() ? survey.scores[nearest] : unknown);
      Retrieval& at = shown_.emplace_back(found_);
      // These pictures are for judging the focus, which a cloudy background would hide.
      at.ctf = {.alpha_low = 1e-2, .divide_by_mean = true};
      at.padding = Border::symmetric;
      at.level_background = at.nonlinear.non_negative = false;
      at.alignment = {};
      at.pixel_size = found_.sample_pixel_size();
      at.geometries = {{fresnel_number(at.pixel_size, at.energy, units::m) / tried * units::m}};
    }
    if (std::isfinite(distance)) found_.geometries[0].distance = distance * units::m;
    has_config_ = std::isfinite(distance);
    if (!survey.scores.empty()) add_spectrum(survey);
  }

  [[nodiscard]] const Summary& verdict() const { return report_.verdict; }

  void write(const Staging& staging, const std::string& name, const Node& document) {
    report_.title = "Tuning on " + name;
    draw_series();
    io::write_file(staging.data() / "report.html", report_.to_html(staging.signature()));
    io::write_file(staging.data() / "results.csv", report_.to_csv());
    if (has_config_) io::write_file(staging.data() / "best.yaml", config(document));
  }

 private:
  void conclude(const std::string& doubt) {
    has_config_ = report_.has_best = doubt.empty();
    if (!doubt.empty()) report_.verdict["reason"] = doubt;
  }

  /// In a cone beam F = p²R/(λz(R + z)), with the detector's pixel.
  [[nodiscard]] double distance_for(double number) const {
    const double plane = fresnel_number(found_.pixel_size, found_.energy, units::m) / number;
    const double source = found_.geometries[0].source_distance.value_or(Length{}).value();
    return source > 0 ? 2 * plane / (1 + std::sqrt(1 + 4 * plane / source)) : plane;
  }

  /// With R + z = L, that is F = p²R/(λL(L - R)).
  [[nodiscard]] Length source_within(Length length, double number) const {
    return length / (1 + fresnel_number(found_.pixel_size, found_.energy, length) / number);
  }

  /// Without the whole length, this is the other answer: the source distance if the given distance holds.
  void describe_source(double number) {
    const Geometry& geometry = found_.geometries[0];
    const double plane = fresnel_number(found_.pixel_size, found_.energy, geometry.distance);
    // Magnification only lowers the number, so a plane wave's must be above it.
    if (!has_found_source_ && !(settings_->knows(Fact::distance) && plane > 2 * number)) return;
    const Length source =
        has_found_source_ ? *geometry.source_distance : geometry.distance / (plane / number - 1);
    report_.verdict.line("source distance", to_text(source, 4),
                         has_found_source_ ? "" : ", if instead the given distance is right");
    report_.verdict["source_distance_m"] = source.value();
  }

  void set_series(const std::string& key, const std::string& values, double best) {
    Node node = Node::scalar(values, {Origin::Kind::flag, "--series"});
    const Axis axis = read_axis(key, Field(node));
    if (axis.numbers.empty() || !axis.unit.empty() || std::ranges::min(axis.numbers) <= 0 ||
        axis.size() > 200)
      Field(node).fail("must be up to 200 positive numbers, such as 100,200,400 or 100:3000:25:log");
    report_.axes = {axis};
    const auto mismatch = [&](double value) { return std::abs(std::log(value / best)); };
    report_.best =
        static_cast<int>(std::ranges::min_element(axis.numbers, {}, mismatch) - axis.numbers.begin());
  }

  void add_spectrum(const FresnelNumberEstimate& survey) {
    const double period = survey.fresnel_number.value_or(unknown);
    const char* x_label =
        survey.fresnel_number ? "f²/F: the contrast vanishes at whole numbers" : "f² (cycles²/px²)";
    Plot spectrum{"Power spectrum, averaged over rings", x_label, "log₁₀ power", {}, {{"measured"}}};
    for (std::size_t i = 0; i < survey.log_power.size(); ++i) {
      if (survey.squared_frequency[i] > 16 * period) break;
      spectrum.x.push_back(survey.squared_frequency[i] / survey.fresnel_number.value_or(1));
      spectrum.lines[0].y.push_back(survey.log_power[i]);
    }
    Plot match{"Match of the rings at every Fresnel number", "Fresnel number", "Score", survey.candidates};
    match.lines = {{"score", survey.scores}};
    match.logarithmic_x = true;
    report_.plots = {spectrum, match};
  }

  void draw_series() {
    const std::optional<Lengths> pixel =
        settings_->knows(Fact::pixel_size) ? std::optional(shown_[0].sample_pixel_size()) : std::nullopt;
    const Viewport view(frame_.extent(), strongest_feature(*backend_, frame_), report_.axes[0].size(), pixel);
    const std::vector<double> measured = view.values(*backend_, frame_);
    const Image result = backend_->allocate(frame_.extent(), PixelType::float32, 1);
    Report::Column noise{"Noise from pixel to pixel", "noise"};
    for (const Retrieval& retrieval : shown_) {
      job_->heed_stop();
      const RetrievalPlan plan(*backend_, retrieval, frame_.extent());
      Retriever retriever(*backend_, plan, 1);
      retriever.run({frame_}, 0, result);
      noise.values.push_back(noise_level(*backend_, result));
      const std::vector<double> values = view.values(*backend_, result);
      const std::string& quantity = name_of(retrieval.output_quantity());
      const std::string unit = replace_all(unit_of(retrieval.output_quantity()), "um", "µm");
      const Scene scene{{report_.scenes.empty() ? view.panel("Radiograph", "", measured) : borrowed_panel(0),
                         view.panel("Retrieved " + quantity, unit, values)},
                        {view.profile(unit.empty() ? quantity : concat(quantity, " (", unit, ")"),
                                      {{"retrieved", view.row(values)}}),
                         view.profile("transmission", {{"measured", view.row(measured)}})}};
      report_.scenes.push_back(scene.to_json());
    }
    if (report_.axes[0].key == "delta_beta") report_.columns.push_back(noise);
  }

  /// The settings that it ran with, and the estimate; but not what picks this one frame, or names its flats.
  [[nodiscard]] std::string config(Node root) const {
    root.erase("validation");
    const Field settings = Field(root)["retrieval"];
    for (const char* key : {"frames", "region", "flats", "flats_after", "darks"}) {
      if (settings[key].node().origin.is_argument()) settings.node().erase(key);
    }
    Node estimate;
    if (report_.axes[0].key == "delta_beta") {
      Field(estimate)["delta_beta"].set(format_number(found_.delta_beta, 4));
    } else {
      Field(estimate)["distance"].set(to_text(found_.geometries[0].distance, has_found_source_ ? 7 : 4));
      if (has_found_source_)
        Field(estimate)["source_distance"].set(to_text(*found_.geometries[0].source_distance, 5));
      if (!settings["method"]) settings["method"].set("ctf");
    }
    overlay_holding_beta(settings.node(), estimate);
    make_portable(Field(root));
    return to_yaml(root);
  }

  Backend* backend_;
  const RetrievalSettings* settings_;
  const Job* job_;
  Image frame_;
  /// The settings with the estimate, and those of each point of the report.
  Retrieval found_;
  std::vector<Retrieval> shown_;
  bool has_config_ = false;
  bool has_found_source_ = false;
  Report report_;
};

/// Estimates a parameter from the first of the selected frames. If that cannot tell, the summary says why.
class Tune final : public Command {
 public:
  Options options() override {
    const auto read_series = [this](const Field& values) { series_ = join(values.parts(), ","); };
    const auto read_estimate = [this](const Field& name) {
      if (!name.text().empty()) seeks_distance_ = estimates().read(name);
    };
    const Form ratios = either({text("VALUES").form, list_form(number().form)});
    const Options own{
        output_option(output_, "DIR", "The folder for the report; without it, only the estimate", optional),
        {"estimate", estimates().form, read_estimate, "By default the ratio; the distance is for a hologram"},
        {"source_to_detector", length_, quantity<Length>(positive),
         "With it, the distance that is estimated is from the source, or the focus, to the sample"},
        {"series", ratios, read_series, "The delta/beta to show: a,b,c or FROM:TO:STEPS[:log]"}};
    return request_.options(required) + own;
  }

  Summary run(Job& job) override {
    require(!seeks_distance_ || series_.empty(), "--series has no effect with --estimate distance");
    require(seeks_distance_ || !length_, "--source-to-detector has no effect without --estimate distance");
    job.precision = Precision::float32;
    job.wake_device();
    request_.dispensable = {Fact::material};
    if (seeks_distance_) request_.dispensable.insert({Fact::distance, Fact::energy, Fact::pixel_size});
    const RetrievalData data = gather(request_, job.overrides, job.precision, job.threads);
    const RetrievalMethod& method = definition_of(data.settings.retrieval.method);
    require(data.scans.size() <= 1, "tune takes one distance at a time, not ", data.scans.size());
    require(!method.takes_host && method.retrieves_phase, "tune cannot estimate for the method ", method.name,
            "; leave the method out");
    require_one_for_one(data.settings.retrieval, "tune");
    for (const Words& messages : {data.warnings, data.notes_on_levels()}) job.warn(messages);

    Tuner tuner(job, data);
    seeks_distance_ ? tuner.estimate_distance(length_) : tuner.estimate_ratio(series_);
    Summary summary = tuner.verdict();
    if (data.scans[0].projections->frames() > 1)
      summary.line("frame", data.first_frame, "; --frames N picks another");
    job.describe_device(summary);
    if (output_.value_or("").empty()) return summary;

    io::Parameters record = data.record({});
    record.emplace_back("tune", concat(estimates().show(seeks_distance_), " ", series_,
                                       length_ ? to_text(*length_, 12) : ""));
    const Staging& staging =
        job.stage(folder_of(*output_, {"report.html", "results.csv", "best.yaml"}, data.files), record, 1);
    const Path input = request_.inputs.empty() ? "an array" : request_.inputs[0];
    const std::string name = (input / "").parent_path().filename();
    job.complete([&](const RunOptions& /*run*/) { tuner.write(staging, name, data.document); });
    job.describe_output(summary, *output_, ", with the report " + (*output_ / "report.html").string());
    return summary;
  }

 private:
  static Type<bool> estimates() { return one_of<bool>({{"delta-beta", false}, {"distance", true}}); }

  RetrievalRequest request_;
  std::optional<Path> output_;
  bool seeks_distance_ = false;
  std::optional<Length> length_;
  std::string series_;
};

}  // namespace

CommandKind commands::tune() {
  return {.name = "tune",
          .purpose = "Delta/beta or the distance from a measured image",
          .example = "image.tif -o tuning/ --energy 20keV --distance 10cm --pixel-size 1.6um",
          .make = make<Tune>,
          .role = CommandKind::Role::alone};
}

}  // namespace phaseline::app
