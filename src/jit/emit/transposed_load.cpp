// The lanes are loaded in such an order that no shuffle moves a word between the halves of an AVX register.
#include "jit/emit/transposed_load.h"

namespace warpwise::jit {
namespace {

constexpr unsigned kEight = 8;
using Place = std::function<Term(unsigned lane)>;

// In each half of a register: the even or the odd words of `a`, and then those of `b`.
Term every_other(Ir& ir, const Term& a, const Term& b, int first) {
  return ir.shuffle(a, b, kEight, [=](int word) { return word / 4 * 4 + word % 2 * 2 + first + word % 4 / 2 * 8; });
}

std::vector<Term> eight_pairs(Ir& ir, const Place& place) {
  const auto two = [&](unsigned first) {
    constexpr Type kPair = {Type::Kind::Real, 64};
    const Term low = ir.with_element({kPair.with_lanes(2), "poison"}, 0, ir.load(kPair, place(first)));
    return ir.cast("bitcast", ir.with_element(low, 1, ir.load(kPair, place(first + 1))), kWord.with_lanes(4));
  };
  const auto four = [&](unsigned first) {
    const Term low = two(first);
    return ir.joined(low, two(first + 4));
  };
  const Term a = four(0);
  const Term b = four(2);
  return {every_other(ir, a, b, 0), every_other(ir, a, b, 1)};
}

std::vector<Term> eight_quads(Ir& ir, const Place& place) {
  std::vector<Term> rows;
  for (unsigned lane = 0; lane < 4; ++lane) {
    const Term low = ir.load(kWord.with_lanes(4), place(lane));
    rows.push_back(ir.joined(low, ir.load(kWord.with_lanes(4), place(lane + 4))));
  }
  for (int round = 0; round < 2; ++round) {
    rows = {every_other(ir, rows[0], rows[1], 0), every_other(ir, rows[2], rows[3], 0),
            every_other(ir, rows[0], rows[1], 1), every_other(ir, rows[2], rows[3], 1)};
  }
  return rows;
}

}  // namespace

std::vector<Term> load_transposed(Ir& ir, unsigned lanes, unsigned words, const Place& place) {
  if (lanes == kEight) return words == 2 ? eight_pairs(ir, place) : eight_quads(ir, place);
  if (lanes < kEight) {
    std::vector<Term> columns = load_transposed(ir, kEight, words, [&](unsigned lane) { return place(lane % lanes); });
    for (Term& column : columns) column = ir.shuffle(column, column, lanes, [](int lane) { return lane; });
    return columns;
  }
  const unsigned half = lanes / 2;
  std::vector<Term> columns = load_transposed(ir, half, words, place);
  const std::vector<Term> high = load_transposed(ir, half, words, [&](unsigned lane) { return place(half + lane); });
  for (unsigned word = 0; word < words; ++word) columns[word] = ir.joined(columns[word], high[word]);
  return columns;
}

}  // namespace warpwise::jit
