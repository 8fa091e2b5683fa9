#include "apps/jobs/job.hpp"

#include <numeric>

#include "apps/settings/types.hpp"
#include "core/runtime/threads.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline::app {
namespace {

/// Shows the progress of all that work on an output, in place of this process's own.
class TeamProgress final : public Observer {
 public:
  TeamProgress(Observer& shown, const Staging& staging) : shown_(&shown), staging_(&staging) {}

  void progress(int /*done*/, int /*all*/) override {
    const std::scoped_lock lock(mutex_);
    if (since_read_ && since_read_->seconds() < 0.25) return;
    since_read_.emplace();
    const auto [done, all] = staging_->progress();
    shown_->progress(done, all);
  }
  [[nodiscard]] bool should_stop() const override { return shown_->should_stop(); }

 private:
  Observer* shown_;
  const Staging* staging_;
  std::mutex mutex_;
  std::optional<Stopwatch> since_read_;
};

void describe_stages(Summary& summary, const Timings& timings, const Team& team) {
  Json own = Json::object();
  for (const Timings::Stage& stage : timings.stages()) own[stage.name] = stage.seconds;
  Json total = Json::object();
  Json of_ranks;
  const Words tables = team.exchange(own.dump());
  for (const std::string& table : tables) {
    Words parts;
    for (const auto& [stage, seconds] : of_ranks.emplace_back(Json::parse(table)).items()) {
      total[stage] = total.value(stage, 0.0) + seconds.get<double>();
      parts.push_back(concat(stage, " ", format_number(seconds, 3), " s"));
    }
    if (tables.size() > 1) summary.line(concat("  rank ", of_ranks.size() - 1), join(parts, ", "));
  }
  for (const auto& [stage, seconds] : total.items())
    summary.line("  " + stage, format_number(seconds, 3), " s");
  summary["timings"] = total;
  if (tables.size() > 1) summary["timings_by_rank"] = of_ranks;
}

}  // namespace

Options JobOptions::options() {
  constexpr int most = 4096;
  const auto precisions = one_of<Precision>({{"single", Precision::float32}, {"double", Precision::float64}});
  return Options{{"device", device, text(), "auto, cpu, cuda or cuda:N"},
                 {"precision", precision, precisions, "Of the arithmetic"},
                 {"threads", threads, whole(1, most), "By default one for each core"},
                 {"set", overrides, assignments("--set", "KEY=VALUE, such as detector.distance=10cm"),
                  "Change a key of the experiment: detector.distance=10cm"},
                 {"overwrite", overwrite, boolean(), "Replace an existing output"},
                 {"resume", resume, boolean(), "Finish a run that was interrupted"}} +
         command_line_only({{"batch", run.batch, whole(1, most),
                             "Frames that a worker takes at a time; changes no value"}});
}

Job::Job(JobOptions given) : JobOptions(std::move(given)) {
  static Observer nobody;
  if (run.observer == nullptr) run.observer = &nobody;
  if (threads == 0) threads = std::max(available_threads() / team.sharing_cores, 1);
}

void Job::warn(const Words& messages) const {
  for (const std::string& message : messages) observer().warn(message);
}

void Job::heed_stop() const { observer().heed_stop(); }

void Job::wake_device() {
  waking_ = std::async(std::launch::async, open_device, device, threads, team.local_rank);
}

Backend& Job::backend() {
  if (!device_.backend && !waking_.valid()) wake_device();
  if (!device_.backend) timed("start device", [&] { device_ = waking_.get(); });
  return *device_.backend;
}

Staging& Job::stage(Destination destination, const io::Parameters& record, int units) {
  backend();  // A device that fails leaves the output untouched.
  const Path folder = destination.is_folder ? destination.name : destination.name.parent_path();
  for (const Staging& other : outputs_) {
    for (const Path& file : {destination.name, folder / destination.preview})
      require(!other.takes(file), file.string(),
              " is a part of another output of this run; choose another name");
  }
  destination.overwrite = overwrite;
  destination.resume = resume;
  destination.team = team;
  return outputs_.emplace_back(std::move(destination), record, units);
}

void Job::complete(const std::function<void(const RunOptions&)>& work, const std::function<void()>& finish) {
  TeamProgress progress(observer(), outputs_.front());
  RunOptions shared = run;
  if (team.size > 1 && !team.follows()) shared.observer = &progress;
  const auto work_in_team = [&] { work(shared); };
  is_complete_ = Staging::complete(outputs_, work_in_team, finish);
}

kernels::Tally Job::total(const kernels::Tally& own) const {
  kernels::Tally sum;
  for (const kernels::Tally& one : team.gather(own)) sum.include(one);
  return sum;
}

void Job::describe_device(Summary& summary) const {
  summary.line("device", device_.description, "; ", name_of(precision), " precision");
  summary.add({{"device", device_.backend->memory() == Memory::device ? "cuda" : "cpu"},
               {"device_description", device_.description},
               {"precision", name_of(precision)}});
}

void Job::describe_output(Summary& summary, const Path& output, const std::string& remark) const {
  summary.line("output", output, is_complete_ ? remark : " will appear when the last shard has finished");
  summary.add({{"output", output.string()}, {"complete", is_complete_}});
}

void Job::describe_time(Summary& summary, int made, int all, const std::string& noun) const {
  const double seconds = watch_.seconds();
  const std::vector<int> shares = team.gather(made);
  made = std::accumulate(shares.begin(), shares.end(), 0);
  if (team.is_sharded()) {
    summary.line("shard", team.rank, "/", team.size, " made ", made, " of ", counted(all, noun));
  } else if (made < all) {
    summary.line("resumed", all - made, " of ", counted(all, noun),
                 " were done before, and are not in these figures");
  }
  summary.line("time", format_number(seconds, 3), " s",
               made > 1 ? concat(", ", format_number(made / seconds, 4), " ", noun, "s/s") : "",
               shares.size() > 1 ? concat(", on ", shares.size(), " ranks") : "");
  summary.add({{noun + "s", all}, {noun + "s_made", made}});
  if (!team.is_sharded()) summary[noun + "s_resumed"] = all - made;
  summary.add({{"ranks", team.size}, {"seconds", seconds}});
  if (run.timings != nullptr) describe_stages(summary, *run.timings, team);
}

std::string_view name_of(Precision precision) {
  return precision == Precision::float32 ? "single" : "double";
}

void describe_regime(Summary& summary, double fresnel_number) {
  const std::string_view regime = regime_of(fresnel_number);
  const std::string number = "pixel Fresnel number " + format_number(fresnel_number, 3);
  summary.line("regime", regime, ", ", std::isfinite(fresnel_number) ? number : "absorption only");
  summary.add({{"regime", regime}, {"fresnel_number", fresnel_number}});
}

void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range) {
  summary.add({{"quantity", quantity}, {"unit", unit}, {"min", range.low}, {"max", range.high}});
  if (range.low > range.high) return;
  summary.line("range", quantity, " from ", range.low, " to ", range.high, unit.empty() ? "" : " ", unit);
}

}  // namespace phaseline::app
