// The hardware prefetcher follows only a few streams through memory, and not far ahead.
#include <algorithm>

#include "jit/emit/access_emitter.h"

namespace warpwise::jit {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kBlocksAhead = 2;
constexpr int64_t kBytesAheadInLoops = 256;
constexpr int64_t kBytesAheadInWalks = 512;

// Beyond 512 bytes, a plain stream is slower on a Zen 4 than with no prefetch at all. A Zen 5 gains a fifth from more.
int64_t bytes_ahead() { return is_zen_5() ? 2048 : 512; }

// Whether the innermost loop around the block has a barrier, as a loop over tiles does.
bool is_once_a_round(const Plan& plan, uint32_t block) {
  const Loop& loop = *std::ranges::find_if(plan.loops, [&](const Loop& each) { return each.contains(block); });
  const auto body = std::span(plan.program.blocks).subspan(loop.header, loop.latch + 1 - loop.header);
  return std::ranges::count(body, Flow::Barrier, &ProgramBlock::flow) != 0;
}

}  // namespace

void AccessEmitter::prefetch_for_later(const Places& places) {
  const bool has_one_row = machine_.plan().program.shape.y == 1;
  if (machine_.plan().is_in_loop(machine_.block())) {
    // Each iteration of a grid-stride loop is a memory stream of its own, which the next slices continue.
    if (has_one_row && access_.kind == Kind::Load) prefetch(ir_.offset(places.base, kBytesAheadInLoops), places);
    if (has_one_row || !is_once_a_round(machine_.plan(), machine_.block())) return;
  }
  if (!is_first_in_its_line()) return;
  if (has_one_row) return prefetch(ir_.offset(places.base, bytes_ahead()), places);
  // Assumes that the address step from the slice's last block or tile to this one repeats for the next.
  const Term last = machine_.in_slice(machine_.reserve_in_slice(sizeof(uint64_t)));
  const Term now = ir_.cast("ptrtoint", places.base, kWide);
  const Term ahead =
      ir_.offset(places.base, ir_.binary("mul", ir_.binary("sub", now, ir_.load(kWide, last)), kBlocksAhead));
  ir_.store(now, last);
  prefetch(ahead, places);
}

// The next threads usually go on where this one ends, as in the rows of a sparse matrix.
void AccessEmitter::prefetch_along_walk(const Term& place) {
  if (access_.kind == Kind::Load && machine_.plan().stepping.contains(node_.address) && is_first_in_its_line())
    ir_.prefetch(ir_.offset(place, kBytesAheadInWalks));
}

void AccessEmitter::prefetch(const Term& start, const Places& like) {
  for (int64_t line = 0; line < like.scale * width_; line += kLineBytes) ir_.prefetch(ir_.offset(start, line));
}

bool AccessEmitter::is_first_in_its_line() const {
  const Node* first = machine_.plan().program.blocks[machine_.block()].nodes.data();
  return std::none_of(first, &node_, [&](const Node& earlier) {
    return earlier.access && earlier.sources == node_.sources &&
           std::abs(earlier.immediate - node_.immediate) < kLineBytes;
  });
}

}  // namespace warpwise::jit
