#include "apps/jobs/staging.hpp"

#include <sys/file.h>

#include <set>
#include <utility>

#include "apps/scans/inputs.hpp"
#include "core/error.hpp"
#include "core/io/formats.hpp"

namespace phaseline::app {
namespace {

namespace fs = std::filesystem;
using io::Path;

constexpr std::string_view layout_version = "phaseline unfinished output, format 1";
constexpr std::string_view start_again = "; --overwrite without --resume starts again";
constexpr const char* root_marker = ".phaseline";
constexpr std::size_t largest_record = 256U << 20U;

void write_whole(const Path& path, std::string_view contents) {
  const Path draft = path.string() + ".new";
  io::write_file(draft, contents);
  fs::rename(draft, path);
}

/// For a message: the first of `lines` that `from` lacks.
std::string first_absent(const std::vector<std::string>& lines, const std::vector<std::string>& from) {
  const std::set<std::string> known(from.begin(), from.end());
  const auto found = std::ranges::find_if(lines, [&](const auto& line) { return !known.contains(line); });
  return found == lines.end() ? "nothing" : quote(*found);
}

bool has_job_record(const Path& root) {
  const Path job = root / "job.txt";
  return fs::is_regular_file(job) && io::read_start(job, 64).starts_with("phaseline unfinished output");
}

bool is_whole_file(const Path& file) {
  if (!fs::is_regular_file(file)) return false;
  try {
    return !io::is_image_name(file) || io::open_file(file).stored;
  } catch (const InputError&) {
    return false;
  }
}

bool lies_in(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

Path target_of(const Path& name) {
  const Path target = fs::absolute(name).lexically_normal();
  return target.has_filename() ? target : target.parent_path();
}

Path root_for(const Path& target, bool is_folder) {
  const Path beside = target.string() + ".partial";
  // A folder that exists may be a mount point, or lie in one that cannot be written.
  return is_folder && fs::exists(target) && !has_job_record(beside) ? target / ".partial" : beside;
}

/// A folder that is there already, as when a lost file is made again, keeps its other entries.
void move_into(const Path& from, const Path& to) {
  for (const Path& entry : std::vector<Path>(fs::directory_iterator(from), {})) {
    const Path target = to / entry.filename();
    if (fs::is_directory(entry) && fs::is_directory(target)) {
      move_into(entry, target);
    } else {
      fs::rename(entry, target);
    }
  }
}

}  // namespace

std::vector<std::string> record_of_unfinished(const Path& name) {
  const Path root = root_for(target_of(name), true);
  if (!has_job_record(root)) return {};
  return split(io::read_file(root / "job.txt", largest_record), '\n');
}

Staging::Staging(Destination destination, const io::Parameters& job, int units)
    : destination_(std::move(destination)), done_(units, '0') {
  const Path target = target_of(destination_.name);
  const std::string shown = destination_.name.string();
  require(!fs::exists(target) || fs::is_directory(target) == destination_.is_folder, shown, " exists and is ",
          destination_.is_folder ? "not " : "", "a folder; choose another output");
  folder_ = destination_.is_folder ? target : target.parent_path();
  root_ = root_for(target, destination_.is_folder);

  std::string record = concat(layout_version, "\n");
  for (const auto& [key, value] : job) record += concat(key, " = ", replace_all(value, "\n", " "), "\n");
  signature_ = "phaseline job " + digest(record);
  former_signature_ = "phaseline job " + digest(without_links(record));
  const Team& team = destination_.team;
  if (destination_.owners.empty()) destination_.owners = share_in_turn(units, team.size);
  if (team.is_sharded()) {
    join_shards(record);
  } else if (!team.follows()) {
    open(record);
  }
  if (team.messenger) follow_leader();
}

void Staging::open(const std::string& record) {
  const std::string shown = destination_.name.string();
  const std::vector<Path> earlier = earlier_output();
  protect_inputs(earlier);
  require_own_root();
  require_earlier_output(earlier, destination_.claims);

  const Path job = root_ / "job.txt";
  const bool unfinished = fs::exists(job);
  const bool is_sharded = destination_.team.is_sharded();
  // The shards of one job all run the same command, so each takes up what another has begun.
  const bool takes_up =
      unfinished && (destination_.resume || (is_sharded && io::read_file(job, largest_record) == record));
  if (takes_up) {
    take_up(record);
    if (state_ == State::moving) return;
  } else if (unfinished && !destination_.overwrite) {
    throw InputError("an unfinished run for ", shown, " lies in ", root_,
                     "; --resume finishes it, and --overwrite starts again");
  }
  if (!earlier.empty() && !destination_.overwrite) take_up_finished(earlier);
  if (state_ == State::finished) return;
  for (int unit = 0; unit < std::ssize(done_); ++unit) {
    const bool is_stored =
        (done_[unit] == '1' && is_stored_in(data(), unit)) || (is_mending_ && is_stored_in(folder_, unit));
    // One mark at a time, since other shards may be setting theirs.
    if (takes_up && is_stored != (done_[unit] == '1')) journal_->write_at(unit, is_stored ? "1" : "0", 1);
    done_[unit] = is_stored ? '1' : '0';
  }
  if (takes_up) return;

  make_root();
  lock(true);
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    const Path name = entry.path().filename();
    if (name != "done" && name != "gate" && name != root_marker) fs::remove_all(entry.path());
  }
  fs::create_directory(data());
  journal_->write_at(0, done_.data(), done_.size());
  write_whole(job, record);
  if (is_sharded) lock(false);
  keep_ = is_sharded;
}

bool Staging::is_stored_in(const Path& folder, int unit) const {
  return std::ranges::all_of(destination_.files_of(unit),
                             [&](const Path& file) { return is_whole_file(folder / file); });
}

void Staging::take_up_finished(const std::vector<Path>& earlier) {
  const Path preview = folder_ / destination_.preview;
  const std::string signed_bytes = fs::is_regular_file(preview) ? io::read_file(preview, largest_record) : "";
  const bool same_job = signed_bytes.find(signature_) != std::string::npos ||
                        signed_bytes.find(former_signature_) != std::string::npos;
  if (!destination_.resume || !same_job) {
    throw InputError((destination_.is_folder ? destination_.name : earlier.front()).string(),
                     " already exists", destination_.resume ? ", made with other parameters or inputs" : "",
                     "; --overwrite replaces it: ", list_entries(earlier));
  }
  bool is_whole = std::ranges::all_of(destination_.common_files,
                                      [&](const Path& file) { return is_whole_file(folder_ / file); });
  for (int unit = 0; is_whole && unit < std::ssize(done_); ++unit) is_whole = is_stored_in(folder_, unit);
  if (is_whole) {
    state_ = State::finished;
  } else if (destination_.common_files.empty()) {
    is_mending_ = true;
  } else {
    destination_.overwrite = true;  // It is this job's own, and is made again.
  }
}

bool Staging::takes(const Path& file) const {
  const Path entry =
      fs::weakly_canonical(fs::absolute(file)).lexically_relative(fs::weakly_canonical(folder_));
  return !entry.empty() && destination_.claims(entry);
}

void Staging::require_own_root() const {
  std::error_code absent;
  const std::vector<Path> entries(fs::directory_iterator(root_, absent), {});
  const bool is_own = entries.empty()
                          ? !fs::is_regular_file(root_)
                          : std::ranges::count(entries, root_ / root_marker) > 0 || has_job_record(root_);
  require(is_own, root_.string(), " is in the way of the output, and is not phaseline's; move it");
}

void Staging::make_root() {
  require_own_root();
  for (Path parent = root_.parent_path(); !fs::exists(parent); parent = parent.parent_path())
    new_parents_.push_back(parent);
  std::error_code error;
  fs::create_directories(root_, error);
  if (error) throw InputError("cannot write to ", destination_.name, ": ", error.message());
  io::write_file(root_ / root_marker, "");
}

Staging::~Staging() {
  if (!keep_) remove_root();
}

void Staging::remove_root() {
  std::error_code ignored;
  journal_.reset();  // A network file system keeps a folder while a file in it is open.
  for (const Path& entry : std::vector<Path>(fs::directory_iterator(root_, ignored), {})) {
    if (entry.filename() != root_marker) fs::remove_all(entry, ignored);
  }
  fs::remove_all(root_, ignored);
  for (const Path& parent : new_parents_) fs::remove(parent, ignored);  // Only if they are empty.
}

std::vector<Path> Staging::earlier_output() const { return claimed_entries(folder_, destination_.claims); }

void Staging::protect_inputs(const std::vector<Path>& replaced) const {
  std::set<Path> places{fs::weakly_canonical(root_)};
  for (const Path& entry : replaced) places.insert(fs::weakly_canonical(entry));
  if (replaced.empty() && !fs::exists(root_)) return;
  for (const Path& input : destination_.inputs) {
    const Path file = fs::weakly_canonical(input);
    const auto next = places.upper_bound(file);
    const bool is_replaced = next != places.begin() && lies_in(file, *std::prev(next));
    require(!is_replaced, "the output ", destination_.name, " would replace the input ", input,
            "; choose another");
  }
}

void Staging::lock(bool alone) {
  if (!journal_) journal_ = std::make_unique<io::File>(root_ / "done", io::File::Mode::update);
  // Only a lock that is held counts: some cluster file systems have none to give.
  if (flock(journal_->descriptor(), (alone ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("another run is writing ", destination_.name);
}

void Staging::take_up(const std::string& job) {
  lock(!destination_.team.is_sharded());
  io::write_file(root_ / root_marker, "");  // Format 1 had none.
  const std::vector<std::string> before = split(io::read_file(root_ / "job.txt", largest_record), '\n');
  const std::vector<std::string> now = split(job, '\n');
  if (before != now && before != split(without_links(job), '\n'))
    throw InputError("cannot resume ", destination_.name, ": its parameters or inputs have changed (it had ",
                     first_absent(before, now), " and now has ", first_absent(now, before), ")", start_again);
  if (fs::exists(root_ / "moving")) {
    state_ = State::moving;
  } else if (!fs::is_directory(data()) || !journal_->read_at(0, done_.data(), done_.size())) {
    throw InputError(root_.string(), " is damaged", start_again);
  }
}

void Staging::mark_done(int unit) const { journal_->write_at(unit, "1", 1); }

io::FrameOffsets Staging::offsets(const std::string& name,
                                  const std::function<io::FrameOffsets()>& lay_out) const {
  const Path record = root_ / (name + ".offsets");
  const Team& team = destination_.team;
  const auto gate = enter_gate();
  if (team.follows()) team.wait_for_all();
  io::FrameOffsets offsets;
  if (team.follows() || fs::exists(record)) {
    for (const std::string& line : split(trim(io::read_file(record, largest_record)), '\n')) {
      const auto offset = to_integer(line);
      require(offset.has_value(), record.string(), " is damaged", start_again);
      offsets.push_back(*offset);
    }
  } else {
    offsets = lay_out();
    std::string text;
    for (const std::uint64_t offset : offsets) text += concat(offset, "\n");
    write_whole(record, text);
  }
  if (!team.follows()) team.wait_for_all();
  return offsets;
}

void Staging::commit() {
  if (state_ == State::working) {
    const std::vector<Path> earlier = is_mending_ ? std::vector<Path>() : earlier_output();
    if (!earlier.empty() && !destination_.overwrite)
      throw OutputError(earlier.front().string(), " has appeared since the run began");
    require_earlier_output(earlier, destination_.claims);
    // A file is left for the rename to replace, so that there is no moment without one.
    for (const Path& entry : earlier) {
      if (fs::is_directory(entry) || !fs::exists(data() / entry.filename())) fs::remove_all(entry);
    }
    io::write_file(root_ / "moving", "");
  }
  if (!fs::exists(folder_)) fs::rename(data(), folder_);
  if (!fs::exists(data())) return;
  move_into(data(), folder_);
}

bool Staging::complete(std::list<Staging>& outputs, const std::function<void()>& work,
                       const std::function<void()>& finish) {
  constexpr std::string_view advice =
      "; what is done is kept, and the same command with --resume finishes the rest";
  std::vector<Staging*> fresh;
  for (Staging& output : outputs) {
    // Other ranks may still be writing when one fails, so a team's work is always kept.
    if (!std::exchange(output.keep_, true) && output.destination_.team.size == 1) fresh.push_back(&output);
  }
  const auto keep_or_discard = [&] {
    const auto has_begun = [](const Staging& output) { return output.progress().first > 0; };
    if (std::ranges::any_of(outputs, has_begun)) return advice;
    for (Staging* output : fresh) output->keep_ = false;
    return std::string_view();
  };
  try {
    if (!std::ranges::all_of(outputs, &Staging::is_complete)) work();
    bool named = true;
    for (Staging& output : outputs) named = output.conclude(finish) && named;
    return named;
  } catch (const Interrupted& error) {
    throw Interrupted(error.what(), advice);
  } catch (const OutputError& error) {
    throw OutputError(error.what(), advice);
  } catch (const fs::filesystem_error& error) {
    throw OutputError("cannot write ", error.path1(), ": ", error.code().message(), advice);
  } catch (const InputError& error) {
    throw InputError(error.what(), keep_or_discard());
  } catch (const MemoryError& error) {
    throw MemoryError(error.what(), keep_or_discard());
  }
}

}  // namespace phaseline::app
