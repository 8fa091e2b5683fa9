#include "tests/support/program.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "apps/scans/inputs.hpp"
#include "apps/settings/field.hpp"

namespace phaseline::test {
namespace {

namespace fs = std::filesystem;

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string Outcome::text(const std::string& key) const {
  app::Node object = app::parse_yaml(out, {.name = "standard output"});
  return app::Field(object)[key].text();
}

double Outcome::number(const std::string& key) const { return to_number(text(key)).value_or(std::nan("")); }

Words words_of(const std::string& line) {
  Words words(1);
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '\'') {
      in_quotes = !in_quotes;
    } else if (c != ' ' || in_quotes) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

Process::Process(const TemporaryFolder& folder, const std::string& line, const Words& environment,
                 std::uint64_t file_size_limit) {
  Words words = words_of(line);
  if (words.size() > 1 && std::ranges::count(words, "--device") == 0)
    words.insert(words.end(), {"--device", device_name()});
  words.insert(words.begin(), (fs::read_symlink("/proc/self/exe").parent_path() / "phaseline").string());
  Words variables = environment;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> settings = pointers_to(variables);
  const io::File out(streams_ / "out", io::File::Mode::create);
  const io::File err(streams_ / "err", io::File::Mode::create);
  child_ = fork();
  if (child_ != 0) return;
  const rlimit limit{file_size_limit, file_size_limit};
  if (dup2(out.descriptor(), STDOUT_FILENO) >= 0 && dup2(err.descriptor(), STDERR_FILENO) >= 0 &&
      chdir(folder.path().c_str()) == 0 && (file_size_limit == 0 || setrlimit(RLIMIT_FSIZE, &limit) == 0)) {
    execve(arguments[0], arguments.data(), settings.data());
  }
  _exit(127);
}

void Process::signal(int number) const {
  REQUIRE(child_ > 0);
  kill(child_, number);
}

Outcome Process::wait() {
  int status = 0;
  rusage usage{};
  REQUIRE(wait4(child_, &status, 0, &usage) == child_);
  constexpr std::size_t longest = 1U << 20U;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          io::read_file(streams_ / "out", longest), io::read_file(streams_ / "err", longest),
          usage.ru_maxrss};
}

Outcome run(const TemporaryFolder& folder, const std::string& line) { return Process(folder, line).wait(); }

Outcome succeed(const TemporaryFolder& folder, const std::string& line) {
  Outcome outcome = run(folder, line + " --json");
  CAPTURE(line, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome;
}

std::string refused(const TemporaryFolder& folder, const std::string& line) {
  const Words before = listing(folder.path());
  // Refusing needs no GPU, and waking one for each case would take most of the suite's time.
  const Outcome outcome = run(folder, line.find("--device") == std::string::npos && words_of(line).size() > 1
                                          ? line + " --device cpu"
                                          : line);
  CAPTURE(line, outcome.err);
  CHECK(outcome.status == 2);
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(listing(folder.path()) == before);
  return outcome.err;
}

Values read_values(const Path& input) {
  const SharedSource source = app::open_input({input.string()}).recording.stored;
  Values values;
  for (int index = 0; index < source->frames(); ++index)
    std::ranges::copy(values_of(source->read(index)), std::back_inserter(values));
  return values;
}

Words listing(const Path& folder) {
  Words names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    names.push_back(entry.path().lexically_relative(folder).string());
  std::ranges::sort(names);
  return names;
}

Path source_folder() {
  const char* moved = std::getenv("PHASELINE_SOURCE_DIR");
  return moved != nullptr ? moved : PHASELINE_SOURCE_DIR;
}

}  // namespace phaseline::test
