#include "apps/jobs/job.hpp"

#include <numeric>
#include "core/runtime/threads.hpp"
#include "core/text.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline::app {
namespace {

void describe_stages(Summary& summary, const Timings& own, const Team& team) {
  std::string table;
  for (const Timings::Stage& stage : own.stages()) table += concat(stage.name, "=", stage.seconds, "\n");
  const std::vector<std::string> tables = team.exchange(table);
  Timings total;
  std::vector<Summary> of_ranks(tables.size());
  for (std::size_t rank = 0; rank < tables.size(); ++rank) {
    std::vector<std::string> parts;
    for (const std::string& line : split(tables[rank], '\n')) {
      const std::vector<std::string> cells = split(line, '=');
      if (cells.size() != 2) continue;
      const double seconds = to_number(cells[1]).value_or(0);
      total.add(cells[0], seconds);
      of_ranks[rank].number(cells[0], seconds);
      parts.push_back(concat(cells[0], " ", format_number(seconds, 3), " s"));
    }
    if (tables.size() > 1) summary.line(concat("  rank ", rank), join(parts, ", "));
  }
  Summary stages;
  for (const Timings::Stage& stage : total.stages()) {
    summary.line("  " + stage.name, format_number(stage.seconds, 3) + " s");
    stages.number(stage.name, stage.seconds);
  }
  summary.object("timings", stages);
  if (tables.size() > 1) summary.objects("timings_by_rank", of_ranks);
}

}  // namespace

void JobOptions::warn(const std::vector<std::string>& messages) const {
  if (run.observer == nullptr) return;
  for (const std::string& message : messages) run.observer->warn(message);
}

std::future<Device> JobOptions::wake_device() const {
  const int own_threads = threads > 0 ? threads : std::max(available_threads() / team.sharing_cores, 1);
  return std::async(std::launch::async, open_device, device, own_threads, team.local_rank);
}

Destination JobOptions::applied_to(Destination destination) const {
  destination.overwrite = overwrite;
  destination.resume = resume;
  destination.team = team;
  return destination;
}

TeamRun::TeamRun(const JobOptions& job, const Staging& staging)
    : staging_(&staging), shown_(job.run.observer), options_(job.run) {
  if (job.team.size > 1 && !job.team.follows() && shown_ != nullptr) options_.observer = this;
}

void TeamRun::progress(int /*done*/, int /*all*/) {
  const std::scoped_lock lock(mutex_);
  if (since_read_ && since_read_->seconds() < 0.25) return;
  since_read_.emplace();
  const auto [done, all] = staging_->progress();
  shown_->progress(done, all);
}

kernels::Tally team_total(const Team& team, const kernels::Tally& own) {
  kernels::Tally total;
  for (const kernels::Tally& one : team.gather(own)) total.include(one);
  return total;
}

std::string_view name_of(Precision precision) {
  return precision == Precision::float32 ? "single" : "double";
}

void describe_device(Summary& summary, const std::string& device, const Backend& backend,
                     Precision precision) {
  summary.line("device", concat(device, "; ", name_of(precision), " precision"));
  summary.text("device", backend.memory() == Memory::device ? "cuda" : "cpu");
  summary.text("device_description", device);
  summary.text("precision", name_of(precision));
}

void describe_regime(Summary& summary, double fresnel_number) {
  const std::string_view regime = regime_of(fresnel_number);
  summary.line("regime", std::isfinite(fresnel_number)
                             ? concat(regime, ", pixel Fresnel number ", format_number(fresnel_number, 3))
                             : concat(regime, ", absorption only"));
  summary.text("regime", regime);
  summary.number("fresnel_number", fresnel_number);
}

void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range) {
  summary.text("quantity", quantity);
  summary.text("unit", unit);
  summary.number("min", range.low);
  summary.number("max", range.high);
  if (range.low > range.high) return;
  summary.line("range", concat(quantity, " from ", format_number(range.low), " to ",
                               format_number(range.high), unit.empty() ? "" : " ", unit));
}

void describe_output(Summary& summary, const io::Path& output, const std::string& remark, bool is_named) {
  summary.line("output",
               output.string() + (is_named ? remark : " will appear when the last shard has finished"));
  summary.text("output", output.string());
  summary.flag("complete", is_named);
}

void describe_time(Summary& summary, int made, int all, double seconds, const JobOptions& options,
                   const std::string& noun) {
  const Team& team = options.team;
  const std::vector<int> shares = team.gather(made);
  made = std::accumulate(shares.begin(), shares.end(), 0);
  if (team.is_sharded()) {
    summary.line("shard", concat(team.rank, "/", team.size, " made ", made, " of ", counted(all, noun)));
  } else if (made < all) {
    summary.line("resumed", concat(all - made, " of ", counted(all, noun),
                                   " were done before, and are not in these figures"));
  }
  summary.line("time",
               concat(format_number(seconds, 3), " s",
                      made > 1 ? concat(", ", format_number(made / seconds, 4), " ", noun, "s/s") : "",
                      shares.size() > 1 ? concat(", on ", shares.size(), " ranks") : ""));
  summary.number(noun + "s", all);
  summary.number(noun + "s_made", made);
  if (!team.is_sharded()) summary.number(noun + "s_resumed", all - made);
  summary.number("ranks", team.size);
  summary.number("seconds", seconds);
  if (options.run.timings != nullptr) describe_stages(summary, *options.run.timings, team);
}

}  // namespace phaseline::app
