#include "apps/jobs/feeds.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>
#include "apps/jobs/sinks.hpp"
#include "apps/scans/inputs.hpp"

namespace phaseline::app {
namespace {

class RawFeed final : public Feed {
 public:
  explicit RawFeed(const FrameFormat& format) : format_(format), frame_(format.stored_extent(), format.type) {
    if (isatty(STDIN_FILENO) == 1) throw InputError("standard input is a terminal; pipe raw frames into it");
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);  // Only for speed, and only a pipe has one.
  }

  std::optional<LiveFrame> poll() override {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (::poll(&input, 1, 20) <= 0) return std::nullopt;
    const ssize_t got = read(STDIN_FILENO, frame_.data<char>() + filled_, frame_.bytes() - filled_);
    if (got < 0 && errno != EINTR && errno != EAGAIN)
      throw InputError("cannot read standard input: ", std::strerror(errno));
    ended_ = got == 0;
    filled_ += std::max<ssize_t>(got, 0);
    if (filled_ < frame_.bytes()) return std::nullopt;
    filled_ = 0;
    return LiveFrame{{std::exchange(frame_, Image(frame_.extent(), frame_.type())), format_.channels},
                     frame_name("frame", frames_++, 0)};
  }

  [[nodiscard]] bool has_ended() const override { return ended_; }

  [[nodiscard]] int backlog() const override {
    int bytes = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &bytes) != 0) return 0;
    return static_cast<int>((filled_ + bytes) / frame_.bytes());
  }

  [[nodiscard]] std::string leftovers() const override {
    if (filled_ == 0) return "";
    return concat("standard input stopped ", filled_, " bytes into frame ", frames_, ", which needs ",
                  frame_.bytes(), " as ", format_);
  }

 private:
  FrameFormat format_;
  Image frame_;
  std::size_t filled_ = 0;
  int frames_ = 0;
  bool ended_ = false;
};

class FileFeed final : public Feed {
 public:
  explicit FileFeed(const io::Recording& recording)
      : source_(recording.images()), description_(io::description_of(recording)) {}

  std::optional<LiveFrame> poll() override {
    const int index = next_++;
    const Picture picture{source_->read(index), source_->format().channels};
    return LiveFrame{picture, frame_name("frame", index, source_->frames() - 1), description_, {}, {}, index};
  }

  [[nodiscard]] bool has_ended() const override { return next_ == source_->frames(); }
  [[nodiscard]] int backlog() const override { return source_->frames() - next_; }

 private:
  SharedSource source_;
  io::Description description_;
  int next_ = 0;
};

}  // namespace

std::unique_ptr<Feed> feed_from_standard_input(const std::string& format) {
  return std::make_unique<RawFeed>(read_raw_format(format).value());
}

std::unique_ptr<Feed> feed_from_files(const Words& names, const io::Opening& opening,
                                      const std::string& layout) {
  return std::make_unique<FileFeed>(open_input(names, opening, layout).recording);
}

}  // namespace phaseline::app
