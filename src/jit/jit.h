// The second tier: decides which kernels are worth compiling, and moves their launches over to the compiled code.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/run/grid.h"
#include "jit/compiler.h"

namespace warpwise::jit {

// One per process. Thread-safe.
class Jit {
 public:
  struct Options {
    bool compiles_all = false;  // Before a kernel's first block, instead of once it has proved hot.
    std::optional<int> width;   // Of every kernel that allows it, instead of the fastest.
    std::filesystem::path codegen;
    std::filesystem::path cache_folder;
    // Called with the outcome for each kernel that was considered.
    std::function<void(const engine::Launch&, const std::string& verdict)> report;
  };

  explicit Jit(Options options);

 private:
  friend class TieredLaunch;
  class Candidate;
  using Key = std::tuple<const engine::Kernel*, uint32_t, uint32_t, uint32_t, uint64_t, size_t>;

  std::shared_ptr<Candidate> candidate_for(const engine::Launch& launch);

  Options options_;
  Compiler compiler_;
  mutable std::atomic<int> free_compilers_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Candidate>> candidates_;
  size_t next_sweep_ = 64;
};

// Runs a grid on the better tier. The workers go on in the interpreter while a thread of its own compiles.
class TieredLaunch {
 public:
  TieredLaunch(Jit& jit, const engine::Launch& launch) : candidate_(jit.candidate_for(launch)) {}

  // Call in place of Grid::work. This object must outlive the grid's blocks.
  bool work(engine::Grid& grid, engine::Observer* observer, engine::Worker worker);

 private:
  std::shared_ptr<Jit::Candidate> candidate_;
  std::atomic<double> seconds_ = 0;  // Time so far, summed over all workers.
};

}  // namespace warpwise::jit
