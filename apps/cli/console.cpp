#include "apps/cli/console.hpp"

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

namespace phaseline::cli {
namespace {

std::atomic<bool> stop_requested = false;

/// mpirun puts a pipe between its ranks and the terminal, so they look at its stream instead.
bool has_terminal() {
  if (isatty(STDERR_FILENO) == 1) return true;
  const std::string launcher_stream = concat("/proc/", getppid(), "/fd/2");
  std::error_code unreadable;
  return std::getenv("OMPI_COMM_WORLD_RANK") != nullptr &&
         std::filesystem::read_symlink(launcher_stream, unreadable).string().starts_with("/dev/pts/");
}

std::string format_duration(double seconds) {
  const auto whole = std::llround(seconds);
  return whole < 100 ? concat(whole, " s") : concat(whole / 60, " min ", whole % 60, " s");
}

}  // namespace

Console::Console(const Manner& manner, bool is_silent, bool output_is_taken)
    : manner_(manner),
      is_silent_(is_silent),
      output_is_taken_(output_is_taken),
      draws_bar_(!manner.quiet && !is_silent && has_terminal()) {
  // The first signal lets the frames in flight finish; a second one ends the process at once.
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails a write, as a full disk does.
  if (output_is_taken) std::signal(SIGPIPE, SIG_IGN);
}

Console::~Console() { clear_bar(); }

bool Console::should_stop() const { return stop_requested; }

void Console::clear_bar() {
  if (drawn_at_ > 0) std::cerr << "\r\033[K";
  drawn_at_ = 0;
}

void Console::warn(const std::string& message) {
  if (is_silent_) return;
  const std::scoped_lock lock(mutex_);
  clear_bar();
  warnings_.push_back(message);
  std::cerr << "warning: " << message << '\n';
}

void Console::progress(int frames_done, int frames) {
  if (!draws_bar_) return;
  const std::scoped_lock lock(mutex_);
  if (first_done_ < 0) {
    first_done_ = frames_done;
    watch_ = {};
  }
  const double now = watch_.seconds();
  if (now < drawn_at_ + 0.2 || frames_done <= first_done_) return;
  drawn_at_ = now;
  constexpr int width = 24;
  const auto filled = static_cast<std::size_t>(std::int64_t{width} * frames_done / frames);
  const double rate = (frames_done - first_done_) / now;
  std::cerr << concat("\r[", std::string(filled, '#'), std::string(width - filled, '.'), "] ", frames_done,
                      "/", frames, "  ", format_number(rate, 4), "/s  ",
                      format_duration((frames - frames_done) / rate), " left\033[K");
}

void Console::status(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  if (draws_bar_) {
    std::cerr << concat("\r", line, "\033[K");
    drawn_at_ = 1;
  } else if (!manner_.quiet && statuses_++ % 10 == 0) {
    std::cerr << line + "\n";  // Now and then, for a log.
  }
}

void Console::print(app::Summary summary, bool is_answer) {
  if (is_silent_) return;
  clear_bar();
  summary["warnings"] = warnings_;
  std::ostream& stream = output_is_taken_ ? std::cerr : std::cout;
  if (manner_.json) {
    stream << app::to_line(summary.facts) << '\n';
  } else if (is_answer || !manner_.quiet) {
    stream << summary.to_lines();
  }
  if (!stream.flush()) throw OutputError("cannot write to standard output");
}

}  // namespace phaseline::cli
