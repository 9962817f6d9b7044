// The kernels that the compiler has not been tuned on. Move one to kernels.cl before you tune on it.

// A sparse matrix as a list of entries, whose rows and columns are both scattered.
KERNEL(scattered_entries) {
  const uint row = random[ID] % 8192, column = random[ID + 1] % kRows;
  if (rising[column] > 0.75f) atomic_add((GLOBAL uint*)out + row, 1);
}

KERNEL(relax_distances) {
  float distance = 2 + rising[ID];
  for (int edge = starts[ID]; edge < starts[ID + 1]; ++edge)
    distance = fmin(distance, rising[(ID + random[edge] % 1024) % kRows] + rising[edge]);
  out[ID] = distance;
}

KERNEL(jump_pointers) {
  uint node = ID;
  for (int hop = 0; hop < starts[0] + 12; ++hop) node = random[node] % 65536;
  out[ID] = node;
}

KERNEL(find_row) {
  const int entry = random[ID] % starts[kRows];
  int low = 0, high = kRows;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    if (starts[middle] <= entry) {
      low = middle;
    } else {
      high = middle;
    }
  }
  out[ID] = low;
}

KERNEL(count_pattern) {
  GLOBAL const unsigned char* text = (GLOBAL const unsigned char*)random;
  int found = 0;
  for (int at = ID * 16; at < ID * 16 + 16; ++at) {
    int length = 0;
    while (length < 6 && text[at + length] / 64 == text[length] / 64) ++length;
    found += length >= 3 ? 1 : 0;
  }
  out[ID] = found;
}

KERNEL(odd_even_sort) {
  SHARED uint keys[2 * kBlock];
  keys[OWN] = random[2 * ID] >> 8;
  keys[OWN + kBlock] = random[2 * ID + 1] >> 8;
  for (int pass = 0; pass < 2 * kBlock; ++pass) {
    SYNC();
    const int at = 2 * OWN + pass % 2;
    if (at + 1 < 2 * kBlock && keys[at] > keys[at + 1]) {
      const uint key = keys[at];
      keys[at] = keys[at + 1];
      keys[at + 1] = key;
    }
  }
  SYNC();
  out[ID] = keys[OWN];
}

KERNEL(keep_four_best) {
  float best[4] = {0, 0, 0, 0};
  for (int i = 0; i < starts[0] + 32; ++i) {
    float value = random[i * 65536 + ID] >> 8;
    for (int place = 0; place < 4; ++place) {
      const float lower = fmin(value, best[place]);
      best[place] = fmax(value, best[place]);
      value = lower;
    }
  }
  out[ID] = best[3];
}

KERNEL(diffuse_cube) {
  const int side = starts[0] + 128, x = ID % side, y = ID / side % side, z = ID / (side * side);
  if (x == 0 || y == 0 || z == 0 || x == side - 1 || y == side - 1 || z == side - 1) return;
  out[ID] = 0.4f * rising[ID] + 0.1f * (rising[ID - 1] + rising[ID + 1] + rising[ID - side] + rising[ID + side] +
                                        rising[ID - side * side] + rising[ID + side * side]);
}

KERNEL(filter_tile) {
  SHARED float tile[kBlock + 32];
  tile[OWN] = rising[ID];
  if (OWN < 32) tile[kBlock + OWN] = rising[ID + kBlock];
  SYNC();
  float sum = 0;
  for (int tap = 0; tap < starts[0] + 32; ++tap) sum += tile[OWN + tap] * rising[1000 * tap];
  out[ID] = sum;
}

KERNEL(swing_pendulums) {
  float angle = rising[ID], speed = 0;
  for (int step = 0; step < 32; ++step) {
    speed -= 0.01f * sin(angle);
    angle += 0.01f * speed;
  }
  out[ID] = angle;
}

KERNEL(mix_hashes) {
  uint hash = 0x9747B28C;
  for (int word = 0; word < starts[0] + 8; ++word) {
    const uint key = random[ID * 8 + word] * 0xCC9E2D51;
    hash ^= (key << 15 | key >> 17) * 0x1B873593;
    hash = (hash << 13 | hash >> 19) * 5 + 0xE6546B64;
  }
  out[ID] = hash >> 8;
}

KERNEL(dense_layer) {
  const int inputs = starts[0] + 256, sample = ID / 512, neuron = ID % 512;
  float sum = 0;
  for (int i = 0; i < inputs; ++i) sum += rising[sample * inputs + i] * (rising[i * 512 + neuron] - 0.49f);
  out[ID] = 1 / (1 + exp(-sum));
}
