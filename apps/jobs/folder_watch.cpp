// The folder is polled, since a network file system sends no events for what another machine writes.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>
#include <thread>

#include "apps/jobs/feeds.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/scans/inputs.hpp"

namespace phaseline::app {
namespace {

namespace fs = std::filesystem;

/// How long a file that has been read is still looked at for more frames, and one with holes for their data.
constexpr double growth_seconds = 600;
constexpr double hole_seconds = 5;

struct Signs {
  bool is_open_for_writing = false;
  bool has_holes = false;
};

/// A file may have its full length, and parse, long before its pixels are in it.
Signs signs_of_writing(const Path& path) {
  const io::File file(path, io::File::Mode::read);
  const int descriptor = file.descriptor();
  Signs signs;
  // The kernel refuses a lease while this machine has a writer. The signal of a later one is ignored.
  fcntl(descriptor, F_SETSIG, SIGURG);
  signs.is_open_for_writing = fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  const off_t hole = lseek(descriptor, 0, SEEK_HOLE);
  signs.has_holes = hole >= 0 && static_cast<std::uint64_t>(hole) < file.size();
  return signs;
}

struct Stamp {
  std::uintmax_t size = 0;
  fs::file_time_type time;

  static Stamp of(const Path& path) {
    std::error_code gone;
    return {fs::file_size(path, gone), fs::last_write_time(path, gone)};
  }
  friend bool operator==(const Stamp&, const Stamp&) = default;
};

struct Watched {
  std::string stem;
  Stamp stamp = {};
  Stopwatch unchanged = {};
  /// `examined` is true once the file, as it now is, has been read to its end or has failed.
  bool examined = false;
  int frames_done = 0;
  std::string problem = {};
};

class FolderWatch final : public Feed {
 public:
  FolderWatch(Path folder, double settle_seconds, const std::vector<Path>& others,
              std::function<bool(const std::string&)> is_done, Observer& observer)
      : folder_(std::move(folder)),
        settle_seconds_(settle_seconds),
        is_done_(std::move(is_done)),
        observer_(&observer) {
    require(fs::is_directory(folder_), "--watch: ", folder_, " is not a folder");
    for (const Path& file : others) others_.insert(fs::weakly_canonical(file));
  }

  std::optional<LiveFrame> poll() override {
    if (since_listed_.seconds() > std::max(0.01, 4 * listing_seconds_)) list();
    for (auto name = pending_.begin(); name != pending_.end();) {
      Watched& file = files_.at(*name);
      if (auto frame = next_frame(*name, file)) return frame;
      name = file.examined ? pending_.erase(name) : std::next(name);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return std::nullopt;
  }

  [[nodiscard]] int backlog() const override { return static_cast<int>(pending_.size()); }

  [[nodiscard]] std::string leftovers() const override {
    Words parts;
    for (const auto& [name, file] : files_) {
      if (!file.problem.empty() || !file.examined)
        parts.push_back(file.problem.empty() ? name : file.problem);
    }
    if (parts.empty()) return "";
    return concat(counted(std::ssize(parts), "file"), " not processed to the end: ", first_few(parts, "; "));
  }

 private:
  struct NaturalOrder {
    bool operator()(const std::string& a, const std::string& b) const {
      return natural_less(a, b) || (!natural_less(b, a) && a < b);
    }
  };

  void list() {
    const Stopwatch watch;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
      const std::string name = entry.path().filename().string();
      auto known = files_.find(name);
      if (known == files_.end()) {
        std::error_code gone;
        if (!io::is_image_name(entry.path()) || !entry.is_regular_file(gone)) continue;
        if (others_.contains(fs::weakly_canonical(entry.path(), gone))) continue;
        const std::string stem = entry.path().stem().string();
        known = files_.emplace(name, Watched{stems_.insert(stem).second ? stem : name}).first;
      }
      Watched& file = known->second;
      if (file.problem.empty() && file.unchanged.seconds() > growth_seconds) continue;
      if (has_changed(name, file)) pending_.insert(name);
    }
    if (error) throw InputError("cannot read the folder ", folder_, ": ", error.message());
    listing_seconds_ = watch.seconds();
    since_listed_ = {};
  }

  bool has_changed(const std::string& name, Watched& file) {
    const Stamp now = Stamp::of(folder_ / name);
    if (now == file.stamp) return false;
    file = {.stem = file.stem, .stamp = now, .frames_done = file.frames_done};
    if (open_name_ == name) open_name_.clear();
    return true;
  }

  /// False if the file is not whole yet.
  bool open(const std::string& name, const Watched& file) {
    if (open_name_ == name) return true;
    const Signs signs = signs_of_writing(folder_ / name);
    if (signs.is_open_for_writing || (signs.has_holes && file.unchanged.seconds() < hole_seconds))
      return false;
    open_ = {};  // The HDF5 library would take an earlier state of the file for the one to open.
    open_ = open_input({(folder_ / name).string()}).recording;
    open_.linked_files.push_back(folder_ / name);
    open_name_ = name;
    if (open_.scan.projections && file.frames_done >= open_.scan.projections->frames() &&
        file.problem.empty())
      observer_->warn(concat(name,
                             " has changed since it was processed, and is not processed again; if it was "
                             "still being written, raise --settle"));
    return true;
  }

  std::optional<LiveFrame> next_frame(const std::string& name, Watched& file) {
    if (file.unchanged.seconds() < settle_seconds_) return std::nullopt;
    if (!fs::exists(folder_ / name)) {
      file.examined = true;  // It was a writer's draft, and has its real name now.
      return std::nullopt;
    }
    try {
      if (!open(name, file)) return std::nullopt;
      const int frames = open_.scan.projections ? open_.scan.projections->frames() : 0;
      for (; file.frames_done < frames; ++file.frames_done) {
        const std::string stem = frames == 1 ? file.stem : frame_name(file.stem, file.frames_done, 0);
        if (is_done_(stem) || (file.frames_done == 0 && is_done_(file.stem))) continue;
        const Picture picture{open_.scan.projections->read(file.frames_done),
                              open_.stored->format().channels};
        if (has_changed(name, file)) return std::nullopt;
        file.examined = ++file.frames_done == frames;
        return LiveFrame{picture, stem, io::description_of(open_), file.unchanged, open_.linked_files};
      }
    } catch (const InputError& error) {
      file.problem = error.what();  // Most likely half written; it is tried again when it changes.
    }
    file.examined = true;
    return std::nullopt;
  }

  Path folder_;
  double settle_seconds_;
  std::function<bool(const std::string&)> is_done_;
  Observer* observer_;
  std::set<Path> others_;
  std::map<std::string, Watched> files_;
  std::set<std::string, NaturalOrder> pending_;
  std::set<std::string> stems_{"preview"};
  std::string open_name_;
  io::Recording open_;
  Stopwatch since_listed_;
  double listing_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Feed> watch_folder(const Path& folder, double settle_seconds, const std::vector<Path>& others,
                                   std::function<bool(const std::string&)> is_done, Observer& observer) {
  return std::make_unique<FolderWatch>(folder, settle_seconds, others, std::move(is_done), observer);
}

}  // namespace phaseline::app
