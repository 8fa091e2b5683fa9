#include "apps/commands/command.hpp"
#include "apps/commands/tune/tuning.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"
#include "physics/retrieval/retriever.hpp"

namespace phaseline::app {
namespace {

/// Up to `most` frames from all over the selection with all their corrections, which is a retrieval at no
/// distance.
CorrectedFrames corrected_frames(Backend& backend, const RetrievalData& data, int most) {
  const Retrieval& given = data.settings.retrieval;
  const Retrieval contact{.energy = given.energy,
                          .geometries = {{}},
                          .pixel_size = given.pixel_size,
                          .delta_beta = 1,
                          .quantity = Quantity::transmission,
                          .region = given.region,
                          .corrections = given.corrections};
  const RetrievalPlan plan(backend, contact, data.scans);
  Retriever retriever(backend, plan, 1);
  const FrameSource& source = *data.scans[0].projections;
  const int count = std::min(source.frames(), most);
  CorrectedFrames frames;
  for (int i = 0; i < count; ++i) {
    const auto index = static_cast<int>(kernels::wide(i, source.frames()) / count);
    const Image raw = upload(backend, source.read(index));
    retriever.run({raw}, index,
                  frames.images.emplace_back(backend.allocate(plan.window.extent, PixelType::float32, 1)));
    backend.wait();
    frames.numbers.push_back(data.first_frame + index * data.frame_step);
  }
  return frames;
}

/// The settings that it ran with, and the estimate; but not what picks these frames, or names their flats.
std::string config_with(const Node& estimate, Node root, bool is_for_holograms) {
  root.erase("validation");
  const Field settings = Field(root)["retrieval"];
  for (const char* key : {"frames", "region", "flats", "flats_after", "darks"}) {
    if (settings[key].node().origin.is_argument()) settings.node().erase(key);
  }
  if (is_for_holograms && !settings["method"]) settings["method"].set("ctf");
  overlay_holding_beta(settings.node(), estimate);
  make_portable(Field(root));
  return to_yaml(root);
}

/// Estimates a parameter from the selected frames. If they cannot tell, the summary says why.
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
    require(!is_differential(data.settings.retrieval.method),
            "tune estimates delta/beta or a distance for propagation, and the method ",
            name_of(data.settings.retrieval.method), " needs neither");
    require(!method.takes_host && method.retrieves_phase, "tune cannot estimate for the method ", method.name,
            "; leave the method out");
    require_one_for_one(data.settings.retrieval, "tune");
    for (const Words& messages : {data.warnings, data.notes_on_levels()}) job.warn(messages);

    constexpr int most_pooled_frames = 8;
    const CorrectedFrames frames =
        corrected_frames(job.backend(), data, seeks_distance_ ? 1 : most_pooled_frames);
    const Image& first = frames.images[0];
    Tuning tuning =
        seeks_distance_ ? tune_distance(job, data, first, length_) : tune_ratio(job, data, frames, series_);
    if (const int all = data.scans[0].projections->frames(); all > 1) {
      tuning.report.verdict.line("frames",
                                 seeks_distance_ ? concat("number ", data.first_frame)
                                                 : concat(frames.numbers.size(), " of ", all, ", pooled"),
                                 "; --frames picks others");
    }
    Summary summary = tuning.report.verdict;
    summary["frames_used"] = frames.numbers;
    job.describe_device(summary);
    const auto draw_report = [&](const std::string& signature) {
      tuning.report.title =
          "Tuning on " + (request_.inputs.empty() ? "an array" : io::last_name(request_.inputs[0]));
      (!seeks_distance_ && can_be_sliced(data) ? draw_slices : draw_frames)(job, data, first, tuning);
      return tuning.report.to_html(signature);
    };
    if (output_.value_or("").empty()) {
      if (job.shows_report) summary.details["report"] = draw_report("");
      return summary;
    }

    io::Parameters record = data.record({});
    record.emplace_back("tune", concat(estimates().show(seeks_distance_), " ", series_,
                                       length_ ? to_text(*length_, 12) : ""));
    const Staging& staging =
        job.stage(folder_of(*output_, {"report.html", "results.csv", "best.yaml"}, data.files), record, 1);
    job.complete([&](const RunOptions& /*run*/) {
      io::write_file(staging.data() / "report.html", draw_report(staging.signature()));
      io::write_file(staging.data() / "results.csv", tuning.report.to_csv());
      if (tuning.estimate.has_value())
        io::write_file(staging.data() / "best.yaml",
                       config_with(tuning.estimate, data.document, seeks_distance_));
    });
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
          .purpose = "Delta/beta or the distance from measured images",
          .example = "image.tif -o tuning/ --energy 20keV --distance 10cm --pixel-size 1.6um",
          .make = make<Tune>,
          .role = CommandKind::Role::alone};
}

}  // namespace phaseline::app
