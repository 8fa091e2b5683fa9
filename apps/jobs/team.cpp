#include "apps/jobs/team.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "core/error.hpp"

namespace phaseline::app {
namespace {

std::optional<int> from_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    if (const auto value = to_integer(text != nullptr ? text : "")) return static_cast<int>(*value);
  }
  return std::nullopt;
}

/// Null if the module, or the MPI library that it needs, is not installed.
std::shared_ptr<Messenger> load_messenger() {
  const auto module = std::filesystem::read_symlink("/proc/self/exe").parent_path() / PHASELINE_MPI_MODULE;
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);  // Open MPI's own modules need its symbols.
  void* factory = library != nullptr ? dlsym(library, "phaseline_start_mpi") : nullptr;
  return std::shared_ptr<Messenger>(factory != nullptr ? reinterpret_cast<Messenger* (*)()>(factory)()
                                                       : nullptr);
}

struct Place {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

void find_neighbours(Team& team) {
  Place own;
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  const std::vector<Place> places = team.gather(own);
  team.size = static_cast<int>(places.size());
  team.local_rank = 0;
  team.sharing_cores = 0;
  for (int rank = 0; rank < team.size; ++rank) {
    if (places[rank].host != own.host) continue;
    team.local_rank += rank < team.rank ? 1 : 0;
    team.sharing_cores += CPU_EQUAL(&places[rank].cores, &own.cores) ? 1 : 0;
  }
}

}  // namespace

Team Team::shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto rank = to_integer(parts[0]).value_or(-1);
  const auto size = parts.size() == 2 ? to_integer(parts[1]).value_or(0) : 0;
  if (rank < 0 || rank >= size || size > 100000)
    throw InputError("--shard: ", quote(text), " is not I/N with I from 0 to N - 1, such as 0/4");
  return {static_cast<int>(rank), static_cast<int>(size)};
}

Team Team::from_launcher() {
  // The shell of `srun --pty` is task 0 of its step, and the other tasks do not run what is typed into it.
  if (from_environment({"SLURM_PTY_PORT"}) && !from_environment({"OMPI_COMM_WORLD_SIZE", "MPI_LOCALRANKID"}))
    return {};
  Team team{from_environment({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}).value_or(0),
            from_environment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}).value_or(1),
            from_environment({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}).value_or(0)};
  if (team.size < 2 || team.rank < 0 || team.rank >= team.size) return {};
  // Open MPI needs PMIx to start, which srun offers only with --mpi=pmix.
  const std::shared_ptr<Messenger> messenger = from_environment({"PMIX_RANK"}) ? load_messenger() : nullptr;
  if (!messenger) return team;
  Team joined{.rank = messenger->rank(), .messenger = messenger};
  find_neighbours(joined);
  if (joined.size == team.size) return joined;
  messenger->finish();  // Started by another MPI's launcher, each process is a world of its own.
  return team;
}

std::vector<int> share_in_turn(int units, int ranks) {
  // Runs of neighbours can go through a GPU together.
  const int run = std::clamp(units / ranks / 16, 1, 64);
  std::vector<int> owners(units);
  for (int unit = 0; unit < units; ++unit) owners[unit] = unit / run % ranks;
  return owners;
}

std::vector<int> share_in_blocks(int units, int ranks, int run) {
  const std::int64_t runs = (units + run - 1) / run;
  std::vector<int> owners(units);
  for (int unit = 0; unit < units; ++unit)
    owners[unit] = static_cast<int>(std::int64_t{unit / run} * ranks / runs);
  return owners;
}

std::vector<int> share_by_cost(const std::vector<double>& costs, int ranks) {
  std::vector<int> dearest_first(costs.size());
  std::iota(dearest_first.begin(), dearest_first.end(), 0);
  std::ranges::stable_sort(dearest_first, std::greater<>(), [&](int unit) { return costs[unit]; });
  std::vector<double> loads(ranks);
  std::vector<int> owners(costs.size());
  for (const int unit : dearest_first) {
    owners[unit] = static_cast<int>(std::ranges::min_element(loads) - loads.begin());
    loads[owners[unit]] += costs[unit];
  }
  return owners;
}

}  // namespace phaseline::app
