#pragma once

#include <string>
#include <vector>

namespace winnow {

// The size of one axis of a weight, with the config keys that fix it, for error messages.
struct Extent {
  int64_t size;
  std::string keys;

  // Returns an axis whose size no key fixes.
  static Extent Fixed(int64_t size) { return {size, std::to_string(size)}; }
};

// Returns the product of two sizes, whose keys read "a x b".
Extent operator*(const Extent& a, const Extent& b);
// Returns the sum of two sizes, whose keys read "(a + b)".
Extent operator+(const Extent& a, const Extent& b);

// A weight that the config calls for.
struct ExpectedWeight {
  enum Kind {
    kLoaded,    // numbers that go to the device with their layer
    kLookedUp,  // a table that is too large for that; its rows are read from the mapped file
    kIntegers,  // a small table of integers
  };

  std::string name;  // empty for a weight that this model does not have
  std::vector<Extent> extents;
  std::string reason;  // why the config calls for it; may be empty
  Kind kind = kLoaded;

  std::vector<int64_t> shape() const;
  // Returns the number of elements in the weight.
  int64_t parameters() const;
};

// The weights of a linear map. The bias may be absent.
struct ExpectedLinear {
  ExpectedWeight weight;
  ExpectedWeight bias;
};

}  // namespace winnow
