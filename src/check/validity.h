// Which bytes of some memory hold a value that the program has defined.
#pragma once

#include <optional>

#include "check/stamp.h"
#include "engine/buffer.h"

namespace warpwise::check {

// A bit for each of up to eight bytes.
struct ByteMarks {
  uint8_t unknown = 0;
  uint8_t computed = 0;  // From something unknown, rather than merely copied.
  uint8_t stored = 0;    // Unknown, but not for lack of a write: the unknown value came from elsewhere.
};

class Validity {
 public:
  struct Stretch {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // Nothing is written yet.
  explicit Validity(uint64_t size = 0) : size_(size) {}

  // When this holds, nothing need be looked at or noted.
  bool is_all_known() const { return known_bytes_ == size_; }
  uint64_t size() const { return size_; }

  // An aligned access of at most eight bytes.
  ByteMarks read(uint64_t offset, unsigned size) const;
  void write(uint64_t offset, unsigned size, ByteMarks marks);

  // Any range.
  bool is_known(uint64_t offset, uint64_t size) const;
  // The first stretch of at least so many unknown bytes.
  std::optional<Stretch> find_unknown(uint64_t offset, uint64_t size, uint64_t at_least) const;
  void set_known(uint64_t offset, uint64_t size);
  void set_unwritten(uint64_t offset, uint64_t size);
  void copy(uint64_t offset, const Validity& from, uint64_t from_offset, uint64_t size);
  // The new bytes are unwritten.
  void grow(uint64_t size);

 private:
  // A word's state is two bits for each byte, the low ones first: unwritten, known, computed or carried.
  static constexpr uint8_t kKnown = 0x0F;

  uint8_t* states() const { return reinterpret_cast<uint8_t*>(states_.data()); }
  uint8_t state_of(uint64_t word) const;
  void set_state(uint64_t word, unsigned bytes, uint8_t state);
  void fill(uint64_t offset, uint64_t size, uint8_t state);

  uint64_t size_;
  uint64_t known_bytes_ = 0;
  engine::Buffer states_;  // Empty while all bytes are known, or all unwritten.
};

}  // namespace warpwise::check
