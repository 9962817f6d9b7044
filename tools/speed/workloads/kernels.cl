// The benchmark's kernels. They are OpenCL C, and cuda.cu defines what makes them CUDA too. All have the same arguments:
//   random  kCount random words
//   rising  kCount floats that rise from 0 to 1 in every 65,536
//   starts  where each of kRows rows begins in the other two; rows have 0 to 31 entries
//   out     kCount words that are zero at the launch
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT ON
#define KERNEL(name)                                                                                        \
  kernel void name(global const uint* random, global const float* rising, global const int* starts, \
                   global float* out)
#define GLOBAL global
#define SHARED local
#define CONSTANT constant
#define FUNCTION
#define CALLED __attribute__((noinline))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define ID ((int)get_global_id(0))
#define OWN ((int)get_local_id(0))
#define THREADS ((int)get_global_size(0))
#endif

enum { kCount = 1 << 22, kRows = 1 << 18, kBlock = 256, kTaps = 9 };

// Rows of uneven length, and graphs

KERNEL(sparse_rows) {
  float sum = 0;
  for (int at = starts[ID]; at < starts[ID + 1]; ++at) sum += rising[at] * rising[ID + random[at] % 4096];
  out[ID] = sum;
}

KERNEL(pull_ranks) {
  float rank = 0;
  for (int edge = starts[ID]; edge < starts[ID + 1]; ++edge) {
    const uint from = random[edge] % kRows;
    rank += rising[from] / (starts[from + 1] - starts[from] + 1);
  }
  out[ID] = 0.15f + 0.85f * rank;
}

// One level of a breadth-first search, whose frontier is a quarter of the nodes. The last word counts the nodes found.
KERNEL(expand_frontier) {
  GLOBAL uint* seen = (GLOBAL uint*)out;
  if (random[ID] % 4 != 0) return;
  for (int edge = starts[ID]; edge < starts[ID + 1]; ++edge) {
    const uint to = random[edge] % kRows;
    if (seen[to] == 0 && atomic_cmpxchg(&seen[to], 0, 0x3F800000) == 0) atomic_add(&seen[kCount - 1], 1);
  }
}

// Searches and sorts

KERNEL(binary_search) {
  const float wanted = random[ID] * 0x1p-32f;
  int low = 0;
  for (int high = 1 << 16; low < high;) {
    const int middle = (low + high) / 2;
    if (rising[middle] < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out[ID] = low;
}

KERNEL(probe_table) {
  uint slot = random[ID] % (1 << 18);
  int probes = 1;
  for (; random[slot] % 8 != 0; slot = (slot + 1) % (1 << 18)) ++probes;
  out[ID] = probes;
}

KERNEL(local_sort) {
  uint keys[16];
  for (int i = 0; i < 16; ++i) {
    const uint key = random[ID * 16 + i];
    int at = i;
    for (; at > 0 && keys[at - 1] > key; --at) keys[at] = keys[at - 1];
    keys[at] = key;
  }
  out[ID] = keys[8];
}

KERNEL(merge_runs) {
  GLOBAL const float* a = rising + random[ID] % 64;
  GLOBAL const float* b = rising + random[ID] / 64 % 64;
  int i = 0, j = 0;
  for (int k = 0; k < 32; ++k) out[ID * 32 + k] = j == 16 || (i < 16 && a[i] <= b[j]) ? a[i++] : b[j++];
}

KERNEL(bitonic_sort) {
  SHARED uint keys[kBlock];
  keys[OWN] = random[ID];
  SYNC();
  for (int size = 2; size <= kBlock; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int other = OWN ^ distance;
      if (other > OWN && (keys[OWN] > keys[other]) == ((OWN & size) == 0)) {
        const uint key = keys[OWN];
        keys[OWN] = keys[other];
        keys[other] = key;
      }
      SYNC();
    }
  }
  out[ID] = keys[OWN];
}

// Regular accesses

KERNEL(block_scan) {
  SHARED float sums[kBlock];
  sums[OWN] = rising[ID];
  for (int distance = 1; distance < kBlock; distance *= 2) {
    SYNC();
    const float earlier = OWN >= distance ? sums[OWN - distance] : 0;
    SYNC();
    sums[OWN] += earlier;
  }
  out[ID] = sums[OWN];
}

KERNEL(grid_stride) {
  for (size_t i = ID; i < kCount; i += THREADS) out[i] = 2 * rising[i] + random[i];
}

CONSTANT float taps[kTaps] = {0.01f, 0.05f, 0.12f, 0.2f, 0.24f, 0.2f, 0.12f, 0.05f, 0.01f};

KERNEL(clamped_filter) {
  float sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) sum += taps[tap] * rising[min(max(ID + tap - kTaps / 2, 0), kCount - 1)];
  out[ID] = sum;
}

KERNEL(row_products) {
  float sum = 0;
  for (int k = 0; k < starts[16]; ++k) sum += rising[ID * starts[16] + k] * rising[k];
  out[ID] = sum;
}

// Atomics, half precision, approximate functions and calls

KERNEL(global_histogram) { atomic_add((GLOBAL uint*)out + random[ID] % 65536, 1); }

KERNEL(half_scale) {
  vstore_half(vload_half(ID, (GLOBAL const half*)rising + 1) > 0 ? rising[ID] * 0.5f + 1 : 1, ID, (GLOBAL half*)out);
}

KERNEL(fast_functions) {
  const float x = rising[ID] + 0.5f;
  out[ID] = native_sin(3 * x) * native_cos(x) + native_log2(x) + native_exp2(x);
}

FUNCTION CALLED float smooth_step(float x, float low, float high) {
  const float t = fmin(fmax((x - low) / (high - low), 0.0f), 1.0f);
  return t * t * (3 - 2 * t);
}

KERNEL(calls) {
  float x = rising[ID];
  for (int i = 0; i < 8; ++i) x = smooth_step(x, -0.1f * i, 1.1f);
  out[ID] = x;
}

KERNEL(collatz) {
  int steps = 0;
  for (ulong n = ID + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  out[ID] = steps;
}

// A mixture

KERNEL(relax_labels) {
  uint label = random[ID];
  for (int edge = starts[ID]; edge < starts[ID + 1]; ++edge) label = min(label, random[random[edge] % kRows]);
  out[ID] = label;
}

KERNEL(padded_rows) {
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += rising[k * kRows + ID] * rising[random[k * kRows + ID] % kRows];
  out[ID] = sum;
}

KERNEL(decision_trees) {
  float vote = 0;
  for (int tree = 0; tree < 8; ++tree) {
    int node = 1;
    while (node < 256) node = 2 * node + (random[ID * 8 + random[tree * 256 + node] % 8] > random[node] ? 1 : 0);
    vote += rising[tree * 512 + node];
  }
  out[ID] = vote;
}

KERNEL(match_length) {
  GLOBAL const unsigned char* text = (GLOBAL const unsigned char*)random;
  int length = 0;
  while (length < 32 && text[ID + length] % 2 == text[length] % 2) ++length;
  out[ID] = length;
}

KERNEL(rank_sort) {
  SHARED uint keys[kBlock];
  const uint key = keys[OWN] = random[ID];
  SYNC();
  int rank = 0;
  for (int i = 0; i < kBlock; ++i) rank += keys[i] < key || (keys[i] == key && i < OWN) ? 1 : 0;
  out[ID - OWN + rank] = key;
}

KERNEL(nearest_centre) {
  float least = 1e30f;
  int nearest = 0;
  for (int centre = 0; centre < 32; ++centre) {
    float distance = 0;
    for (int axis = 0; axis < 8; ++axis) {
      const float gap = rising[axis * kRows + ID] - rising[centre * 2048 + axis];
      distance += gap * gap;
    }
    if (distance < least) least = distance, nearest = centre;
  }
  out[ID] = nearest;
}

KERNEL(normalise_rows) {
  SHARED float sums[kBlock];
  const int row = (ID - OWN) * 8;
  float sum = 0;
  for (int i = OWN; i < 8 * kBlock; i += kBlock) sum += rising[row + i] * rising[row + i];
  sums[OWN] = sum;
  for (int distance = kBlock / 2; distance > 0; distance /= 2) {
    SYNC();
    if (OWN < distance) sums[OWN] += sums[OWN + distance];
  }
  SYNC();
  for (int i = OWN; i < 8 * kBlock; i += kBlock) out[row + i] = rising[row + i] / sqrt(sums[0] + 1);
}

KERNEL(random_walk) {
  uint state = random[ID] | 1;
  float place = 0;
  for (int step = 0; step < 128; ++step) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    place = fabs(place + (state >> 8) * 0x1p-24f - 0.5f);
  }
  out[ID] = place;
}

// Counts the values that two neighbouring rows share, as a count of triangles does.
KERNEL(intersect_rows) {
  int i = starts[ID], j = starts[ID + 1], common = 0;
  while (i < starts[ID + 1] && j < starts[ID + 2]) {
    const uint left = 4 * (i - starts[ID]) + random[i] % 4, right = 4 * (j - starts[ID + 1]) + random[j] % 4;
    common += left == right ? 1 : 0;
    i += left <= right ? 1 : 0;
    j += right <= left ? 1 : 0;
  }
  out[ID] = common;
}

KERNEL(find_roots) {
  uint node = ID;
  int depth = 0;
  for (; node > 64; ++depth) node = random[node] % node;
  out[ID] = node + depth;
}

KERNEL(segment_maxima) {
  float greatest = 0;
  for (int at = starts[ID]; at < starts[ID + 1]; ++at) greatest = fmax(greatest, rising[at] * (random[at] >> 24));
  out[ID] = greatest;
}

KERNEL(edit_distance) {
  int row[13];
  for (int j = 0; j <= 12; ++j) row[j] = j;
  for (int i = 0; i < starts[2] % 8 + 12; ++i) {
    int diagonal = row[0]++;
    for (int j = 1; j <= 12; ++j) {
      const int changed = diagonal + (random[ID + i] % 4 != random[ID + 64 + j] % 4 ? 1 : 0);
      diagonal = row[j];
      row[j] = min(changed, min(row[j], row[j - 1]) + 1);
    }
  }
  out[ID] = row[12];
}

KERNEL(median_of_five) {
  const int at = min(ID, kCount - 5);
  const uint a = random[at], b = random[at + 1], c = random[at + 2], d = random[at + 3], e = random[at + 4];
  const uint low = max(min(a, b), min(c, d)), high = min(max(a, b), max(c, d));
  out[ID] = max(min(low, high), min(max(low, high), e)) >> 8;
}

KERNEL(resample) {
  const float x = ID % 2048 * 0.7f + ID / 2048 * 0.1f, y = ID / 2048 * 0.9f;
  const int column = (int)x, row = (int)y, at = row * 2048 + column;
  const float right = x - column, down = y - row;
  const float upper = rising[at] + right * (rising[at + 1] - rising[at]);
  out[ID] = upper + down * (rising[at + 2048] + right * (rising[at + 2049] - rising[at + 2048]) - upper);
}

KERNEL(softmax_rows) {
  SHARED float sums[kBlock];
  const float power = sums[OWN] = exp(4 * rising[ID] - 2);
  for (int distance = kBlock / 2; distance > 0; distance /= 2) {
    SYNC();
    if (OWN < distance) sums[OWN] += sums[OWN + distance];
  }
  SYNC();
  out[ID] = power / sums[0];
}

KERNEL(compact_block) {
  SHARED int places[kBlock];
  const int kept = random[ID] % 3 == 0 ? 1 : 0;
  places[OWN] = kept;
  for (int distance = 1; distance < kBlock; distance *= 2) {
    SYNC();
    const int earlier = OWN >= distance ? places[OWN - distance] : 0;
    SYNC();
    places[OWN] += earlier;
  }
  if (kept != 0) out[ID - OWN + places[OWN] - 1] = rising[ID];
}

KERNEL(hit_spheres) {
  const float x = ID % 512 / 512.0f, y = ID / 512 / 512.0f;
  float nearest = 9;
  for (int sphere = 0; sphere < 48; ++sphere) {
    const float dx = x - rising[random[sphere] % 65536], dy = y - rising[random[sphere + 48] % 65536];
    const float inside = 0.01f - dx * dx - dy * dy;
    if (inside > 0) nearest = fmin(nearest, 1 + rising[sphere * 999] - sqrt(inside));
  }
  out[ID] = nearest;
}

KERNEL(checksums) {
  uint sum = ID;
  for (int word = 0; word < 8; ++word) {
    sum ^= random[word * (kCount / 8) + ID];
    for (int byte = 0; byte < 4; ++byte) sum = random[sum % 256] ^ sum >> 8;
  }
  out[ID] = sum >> 8;
}

KERNEL(step_particles) {
  GLOBAL const float* own = rising + 4 * ID;
  const float speed = sqrt(own[0] * own[0] + own[1] * own[1] + own[2] * own[2]) + 1;
  for (int axis = 0; axis < 3; ++axis) out[4 * ID + axis] = own[axis] + own[3] * own[axis] / speed;
}

KERNEL(count_in_block) {
  SHARED uint counts[kBlock];
  counts[OWN] = 0;
  SYNC();
  for (int i = ID; i < kCount; i += THREADS) atomic_add(&counts[random[i] >> 24], 1);
  SYNC();
  out[ID] = counts[OWN];
}

#include "unseen.cl"
