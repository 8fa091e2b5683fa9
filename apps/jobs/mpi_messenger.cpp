// The module that the ranks of an MPI job load. MPI's default is to end the job on any error of its own.
#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "apps/jobs/team.hpp"

namespace phaseline::app {
namespace {

class MpiMessenger final : public Messenger {
 public:
  MpiMessenger() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  [[nodiscard]] int rank() const override { return rank_; }

  std::vector<std::string> exchange(const std::string& bytes) override {
    const auto length = static_cast<int>(bytes.size());
    std::vector<int> lengths(size_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    // A blocking call would spin, on cores that slower ranks still need.
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    std::vector<int> starts(size_ + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    std::string all(starts.back(), '\0');
    MPI_Allgatherv(bytes.data(), length, MPI_BYTE, all.data(), lengths.data(), starts.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    std::vector<std::string> parts(size_);
    for (int rank = 0; rank < size_; ++rank) parts[rank] = all.substr(starts[rank], lengths[rank]);
    return parts;
  }

  void finish() override { MPI_Finalize(); }
  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace phaseline::app

extern "C" phaseline::app::Messenger* phaseline_start_mpi() { return new phaseline::app::MpiMessenger; }
