#include "jit/emit/interpolation.h"

#include "engine/run/simd.h"
#include "jit/emit/transposed_load.h"

namespace warpwise::jit {
namespace {

// For 16 lanes. Each half of the column is permuted in registers, and a bit of the row chooses between the results.
Term permuted(Ir& ir, Column column, const Term& rows) {
  const size_t half = column.size() / 2;
  if (half > rows.type.lanes) {
    const Term is_low = ir.binary("icmp eq", ir.binary("and", rows, static_cast<int64_t>(half)), 0);
    const Term low = permuted(ir, column.first(half), rows);
    return ir.select(is_low, low, permuted(ir, column.last(half), rows));
  }
  const auto part = [&](size_t first) { return constant_vector(rows.type, [&](int i) { return column[first + i]; }); };
  return ir.intrinsic(rows.type, "x86.avx512.vpermi2var.d.512", {part(0), rows, part(half)});
}

// Single rows are quicker to reach in memory than in a vector register.
std::pair<Term, Term> load_pairs(Ir& ir, const Term& table, const Term& rows) {
  const Cell copy = ir.cell(rows.type);
  ir.set(copy, rows);
  const std::vector<Term> columns = load_transposed(ir, rows.type.lanes, 2, [&](unsigned lane) {
    return ir.indexed(table, ir.resized(ir.load(kWord, ir.offset(copy.place, int64_t{4} * lane)), 64), 8);
  });
  return {columns[0], columns[1]};
}

// For 16 lanes. The square's terms fit in bytes, so four at a time are a dot product.
Term square_by_bytes(Ir& ir, const Term& x) {
  constexpr Type kBytes{.bits = 8, .lanes = 64};
  // Byte i of each word gets that word's bits from `first + step * i` on.
  const auto shifted = [&](const Term& words, int first, int step) {
    const Term starts =
        constant_vector(kBytes, [=](int byte) { return byte / 4 % 2 * 32 + first + step * (byte % 4); });
    const Term bytes =
        ir.intrinsic(kBytes, "x86.avx512.pmultishift.qb.512", {starts, ir.cast("bitcast", words, kBytes)});
    return ir.cast("bitcast", bytes, x.type);
  };
  const Term high = ir.binary("lshr", x, 9);
  const Term low = ir.binary("and", x, 0x1FF);
  Term sum = ir.binary("lshr", ir.binary("mul", high, high), 1);
  for (const int bit : {0, 4}) {
    const Term chosen = ir.binary("and", shifted(x, 9 + bit, 1), 0x01010101);
    sum = ir.intrinsic(x.type, "x86.avx512.vpdpbusd.512", {sum, shifted(low, 9 - bit, -1), chosen});
  }
  return sum;
}

// For 16 lanes. Each term is the upper half of a product of 16-bit numbers, so one register holds all the lanes.
Term square_by_halves(Ir& ir, const Term& x) {
  constexpr unsigned kWords = 8;
  constexpr Type kHalves{.bits = 16, .lanes = 2 * kWords};
  const std::array eights = ir.halves(x);
  const auto sixteen_bits_from = [&](int bit) {
    return ir.shuffle(ir.cast("bitcast", ir.binary("lshr", eights[0], bit), kHalves),
                      ir.cast("bitcast", ir.binary("shl", eights[1], 16 - bit), kHalves), kHalves.lanes,
                      [](int half) { return half + half % 2 * 16; });
  };
  const auto product = [&](const Term& a, const Term& b) { return ir.intrinsic(kHalves, "x86.avx2.pmulhu.w", {a, b}); };
  const Term low = ir.binary("and", sixteen_bits_from(0), 0x1FF);
  const Term high = ir.binary("and", sixteen_bits_from(2), 0x7F80);
  Term sum = product(high, ir.binary("add", high, high));
  for (int bit = 1; bit < 8; ++bit) sum = ir.binary("add", sum, product(low, ir.binary("and", high, 0x80 << bit)));
  const Term both = ir.cast("bitcast", sum, kWord.with_lanes(kWords));
  return ir.joined(ir.binary("and", both, 0xFFFF), ir.binary("lshr", both, 16));
}

}  // namespace

std::pair<Term, Term> look_up(Ir& ir, Column left, Column right, const Term& rows) {
  if (rows.type.lanes != 0 && engine::simd_level() == engine::SimdLevel::Avx512) {
    const auto from = [&](Column column) {
      return ir.by_sixteens(rows, [&](const Term& part) { return permuted(ir, column, part); });
    };
    return {from(left), from(right)};
  }
  std::vector<int32_t> pairs;
  for (size_t row = 0; row < left.size(); ++row) pairs.insert(pairs.end(), {left[row], right[row]});
  const Term table = ir.table(pairs);
  if (rows.type.lanes != 0) return load_pairs(ir, table, rows);
  const Term place = ir.indexed(table, rows, 8);
  return {ir.load_invariant(kWord, place), ir.load_invariant(kWord, ir.offset(place, 4))};
}

Term truncated_squares(Ir& ir, const Term& offsets) {
  const auto square = has_recent_avx512() ? square_by_bytes : square_by_halves;
  return ir.by_sixteens(offsets, [&](const Term& part) { return square(ir, part); });
}

}  // namespace warpwise::jit
