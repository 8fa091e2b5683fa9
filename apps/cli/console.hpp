#pragma once

#include "apps/cli/arguments.hpp"

namespace phaseline::cli {

/// The terminal: warnings and a progress bar on standard error, results on standard output, and Ctrl-C.
class Console final : public Observer {
 public:
  /// It is silent for the ranks that leave the talking to rank 0. If frames take standard output, the summary
  /// goes to standard error.
  Console(const Manner& manner, bool is_silent, bool output_is_taken);
  ~Console() override;

  void warn(const std::string& message) override;
  void progress(int frames_done, int frames) override;
  void status(const std::string& line) override;
  [[nodiscard]] bool should_stop() const override;

  /// `is_answer` is for a summary that is the command's whole purpose, which --quiet does not hide.
  void print(app::Summary summary, bool is_answer);

 private:
  void clear_bar();

  Manner manner_;
  bool is_silent_;
  bool output_is_taken_;
  bool draws_bar_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  Stopwatch watch_;
  int first_done_ = -1;
  double drawn_at_ = 0;
  int statuses_ = 0;
};

}  // namespace phaseline::cli
