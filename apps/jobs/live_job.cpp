#include "apps/jobs/live_job.hpp"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <utility>

#include "apps/jobs/live_outputs.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// Reads a feed on a thread of its own, a few frames ahead.
class Reader {
 public:
  Reader(Feed& feed, int most_frames)
      : done_(std::async(std::launch::async, [this, &feed, most_frames] { read(feed, most_frames); })) {}
  ~Reader() { stop(); }

  /// Empty if none comes within some milliseconds.
  std::optional<LiveFrame> next() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::milliseconds(20), [this] { return !queue_.empty(); }))
      return std::nullopt;
    LiveFrame frame = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return frame;
  }

  /// The frames that it has read are still to be had.
  void stop() { stopping_ = true; }

  /// True once every frame has been taken. Rethrows a failure of the feed.
  bool is_drained() {
    if (done_.wait_for(std::chrono::seconds(0)) != std::future_status::ready || !queue_.empty()) return false;
    done_.get();
    return true;
  }

  int backlog() {
    const std::scoped_lock lock(mutex_);
    return waiting_ + static_cast<int>(queue_.size());
  }

 private:
  void read(Feed& feed, int most_frames) {
    constexpr std::size_t depth = 4;
    while (!stopping_ && !feed.has_ended() && most_frames > 0) {
      std::optional<LiveFrame> frame = feed.poll();
      std::unique_lock lock(mutex_);
      waiting_ = feed.backlog();
      if (!frame) continue;
      --most_frames;
      queue_.push_back(std::move(*frame));
      changed_.notify_all();
      while (queue_.size() >= depth && !stopping_) changed_.wait_for(lock, std::chrono::milliseconds(20));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<LiveFrame> queue_;
  int waiting_ = 0;
  std::atomic<bool> stopping_ = false;
  /// Last, so that the thread starts after the rest and ends before it.
  std::future<void> done_;
};

/// Rate and latency: of the last second for the status line, and of the whole run for the summary.
class Gauge {
 public:
  void count(double latency) {
    if (frames_++ == 0) since_first_ = {};
    busy_seconds_ = since_first_.seconds();
    ++recent_frames_;
    last_latency_ = latency;
    latency_sum_ += latency;
    longest_latency_ = std::max(longest_latency_, latency);
  }

  void show(Observer& observer, int backlog) {
    largest_backlog_ = std::max(largest_backlog_, backlog);
    if (recent_.seconds() < 1) return;
    observer.status(concat(counted(frames_, "frame"), ", ",
                           format_number(recent_frames_ / recent_.seconds(), 3), " frames/s, latency ",
                           std::lround(1000 * last_latency_), " ms, backlog ", backlog));
    recent_ = {};
    recent_frames_ = 0;
  }

  [[nodiscard]] int frames() const { return frames_; }

  void summarise(Summary& summary) const {
    const double rate = (frames_ - 1) / busy_seconds_;
    std::string line = counted(frames_, "frame");
    if (frames_ > 1) line += concat(" at ", format_number(rate, 3), " frames/s");
    if (frames_ > 0)
      line +=
          concat(", latency ", std::lround(1000 * latency_sum_ / frames_), " ms (",
                 std::lround(1000 * longest_latency_), " at most), backlog ", largest_backlog_, " at most");
    summary.line("live", line);
    summary.add({{"frames", frames_},
                 {"frames_per_second", frames_ > 1 ? rate : 0},
                 {"mean_latency_s", latency_sum_ / frames_},
                 {"max_latency_s", longest_latency_},
                 {"max_backlog", largest_backlog_}});
  }

 private:
  int frames_ = 0;
  int recent_frames_ = 0;
  int largest_backlog_ = 0;
  double busy_seconds_ = 0;
  double last_latency_ = 0;
  double latency_sum_ = 0;
  double longest_latency_ = 0;
  Stopwatch since_first_;
  Stopwatch recent_;
};

void check_request(const LiveWork& work, const LiveRequest& request, const Job& job) {
  const bool reads_raw = work.inputs == Words{"-"};
  require(job.team.size == 1, "live frames cannot be shared among ranks or shards; run one process");
  if (!request.watch.empty() && !work.inputs.empty())
    throw InputError("--watch names the input, so leave out ", quote(work.inputs[0]));
  if (reads_raw && request.raw.empty())
    throw InputError("frames on standard input need their size and type, such as --raw 2048x2048:uint16");
  require(request.watch.empty() || request.raw.empty(),
          "--raw cannot be used with --watch, since a bare file does not say when it is whole");
  const bool writes_raw = std::ranges::count(work.outputs, Path("-")) > 0;
  if (job.resume && (request.watch.empty() || writes_raw))
    throw InputError("--resume can only go on with a watch that writes to folders");
  if (writes_raw) require_piped_output();
}

}  // namespace

Options LiveRequest::options() {
  const Type<Time> duration = quantity<Time>(not_negative);
  const Options rows{
      {"watch", watch, path_as_given("DIR"),
       "Take frames from this folder as they are written, until Ctrl-C"},
      {"settle", settle, duration, "How long a watched file must be unchanged (100ms)"},
      {"idle_timeout", idle_timeout, duration, "Stop when no frame has come for this long: 30s"},
      {"stop_after", stop_after, whole(1, 1 << 30), "Stop after this many frames"}};
  return command_line_only(grouped("Live", rows));
}

bool LiveRequest::is_asked_for(const std::string& command, const Words& inputs, bool writes_raw,
                               bool needs_live) const {
  if (inputs.empty() && watch.empty())
    throw InputError("INPUT is required, or --watch DIR; see phaseline ", command, " --help");
  if (!watch.empty() || inputs == Words{"-"} || writes_raw) return true;
  if (idle_timeout || stop_after || needs_live)
    throw InputError(
        "--idle-timeout, --stop-after and retrieve's --preview have no effect without --watch or raw frames");
  return false;
}

Summary run_live(const LiveWork& work, const LiveRequest& request, const Job& job) {
  check_request(work, request, job);
  Observer& observer = job.observer();
  LiveOutputs outputs(work, request, job);
  const auto is_done = [&](const std::string& stem) { return outputs.has(stem); };
  const auto open_feed = [&] {
    if (!request.watch.empty())
      return watch_folder(request.watch, request.settle.value(), work.files, is_done, observer);
    if (work.inputs == Words{"-"}) return feed_from_standard_input(request.raw);
    io::Opening opening{.raw = read_raw_format(request.raw)};
    for (const Path& file : work.references)
      opening.references.insert(std::filesystem::weakly_canonical(file));
    return feed_from_files(work.inputs, opening, work.layout);
  };
  const std::unique_ptr<Feed> feed = open_feed();
  Gauge gauge;
  Stopwatch idle;
  std::optional<Stopwatch> since_drawn;
  std::optional<LiveFrame> undrawn;
  const std::vector<Picture>* results = nullptr;
  const auto draw = [&] {
    if (undrawn) outputs.draw(*std::exchange(undrawn, {}), *results);
    since_drawn.emplace();
  };
  int skipped = 0;
  bool is_read = true;
  for (Reader reader(*feed, request.stop_after.value_or(std::numeric_limits<int>::max()));
       is_read && !reader.is_drained();) {
    const bool has_idled =
        request.idle_timeout && idle.seconds() * units::s > *request.idle_timeout + request.settle;
    if (has_idled || observer.should_stop()) reader.stop();
    if (std::optional<LiveFrame> frame = reader.next()) {
      try {
        undrawn.reset();
        results = &work.processor->run(*frame);
        is_read = outputs.store(*frame, *results);
        gauge.count(frame->age.seconds());
        undrawn = std::move(frame);
      } catch (const InputError& error) {
        // One odd file must not end a watch.
        if (request.watch.empty()) throw InputError(frame->stem, ": ", error.what());
        observer.warn(concat(frame->stem, " is left out: ", error.what()));
        ++skipped;
      }
      idle = {};
    }
    if (undrawn && (!since_drawn || since_drawn->seconds() > 0.5)) draw();
    gauge.show(observer, reader.backlog());
  }
  draw();
  require(skipped == 0 || gauge.frames() > 0, "none of the ", counted(skipped, "frame"),
          " could be processed");
  const std::string leftovers = is_read ? feed->leftovers() : "";
  if (!leftovers.empty() && feed->has_ended() && !observer.should_stop())
    throw InputError(leftovers, "; check --raw");
  if (!leftovers.empty()) observer.warn(leftovers);

  Summary summary;
  work.processor->summarise(summary);
  gauge.summarise(summary);
  summary["frames_left_out"] = skipped;
  const bool has_drawn = !outputs.preview().empty() && gauge.frames() > 0;
  job.describe_output(summary, work.outputs[0],
                      has_drawn ? concat(", with the preview ", outputs.preview()) : "");
  return summary;
}

}  // namespace phaseline::app
