// An indexer chooses the keys that each token of a sparse attention block sees. It keeps an entry
// for each token, makes a key of each pool of entries, and scores those with small queries of its
// own. A kind of indexer is a file in model/blocks/, and registers itself as a block does.
#pragma once

#include "model/block_call.h"
#include "ops/sparse_attention.h"

namespace winnow {

// The tokens of a batch that belong to one sequence: all of it, or one that continues it.
struct Stretch {
  int64_t first;  // among the batch's tokens
  int64_t count;
  int64_t position;  // of the first
  int64_t row;       // of the KV cache

  int64_t end_position() const { return position + count; }
  // Returns its rows of `all`, which has a row for each token of the batch.
  Tensor Own(const Tensor& all) const { return all.narrow(0, first, count); }
  // Returns a row for each token of the sequence so far. `cache` is [rows, positions, size], and
  // must have had `all` stored in it by StoreEntries().
  Tensor History(const Tensor& all, const Tensor& cache) const {
    return position == 0 ? Own(all) : cache[row].narrow(0, 0, end_position());
  }
};

// Returns the batch's stretches, in order. It waits for the device.
std::vector<Stretch> StretchesOf(const Batch& batch);

// Stores each token's row of `entries` in the block's cached tensor of this `index`, and returns
// that tensor. It does nothing, and returns an undefined tensor, if there is no KV cache.
Tensor StoreEntries(const Tensor& entries, size_t index, const BlockCall& call);

// Returns int64 [pools]: the position of the first token of each pool of `history`.
Tensor PoolStarts(const Tensor& history, int64_t pool);

// An indexer's weights, as the functions that use them.
struct IndexerFunctions {
  struct Queries {
    Tensor heads;    // [tokens, heads, size]
    Tensor weights;  // [tokens, heads], of each head's score; their common scale does not matter
  };

  // Returns [tokens, entry size] for the block's input.
  BlockFunction entries;
  // Returns [pools, size] for the entries of a sequence's first tokens, which fill whole pools.
  BlockFunction keys;
  // `latent` is that of the attention's own queries, if they have one.
  std::function<Queries(const Tensor& x, const Tensor& latent, const BlockCall& call)> queries;
};

class Indexer : public WeightList {
 public:
  using Part = Indexer;
  using WeightList::WeightList;

  struct Shape {
    int64_t pool = 1;        // the tokens that are chosen together
    int64_t count = 0;       // the pools that each token chooses
    int64_t entry_size = 0;  // 0 if it reuses the choices of an earlier layer's indexer
    int64_t query_size = 0;  // the numbers in all of a token's queries
  };

  virtual ~Indexer() = default;

  // Loads the weights. The functions must not outlive the indexer.
  virtual IndexerFunctions Load(const LayerSource& source) const = 0;

  // These four give what an indexer adds to the members of its Block that have the same names.
  int64_t reused_choices() const { return shape_.entry_size == 0 ? shape_.count : 0; }
  void AddCache(int64_t positions, at::ScalarType dtype, std::vector<CachedTensor>& cache) const;
  void AddMemory(const Runtime& runtime, BlockMemory& memory) const;
  int64_t MixingProducts(int64_t earlier) const;

  // Returns the choices for the batch, and leaves them in the pass too. They have no tensor if no
  // sequence is long enough to leave anything out. The entries go into the last tensor of the
  // cache.
  ChosenKeys Choose(const IndexerFunctions& functions, const Tensor& x, const Tensor& latent,
                    const BlockCall& call) const;

 protected:
  void set_shape(const Shape& shape) { shape_ = shape; }
  const Shape& shape() const { return shape_; }

 private:
  Shape shape_;
};

// Returns [tokens, heads, head_dim]: attention for the batch's continued tokens or for its whole
// sequences, whichever `qkv` holds. They see only the `chosen` keys, if that has a tensor.
Tensor AttendToCache(const Qkv& qkv, const CachedKv& cache, const ChosenKeys& chosen,
                     const AttentionRule& rule, const BlockCall& call);
Tensor AttendWithin(const Qkv& qkv, const ChosenKeys& chosen, const AttentionRule& rule,
                    const BlockCall& call);

// Returns `budget` / `pool`, for the values of these two keys. Throws an InputError unless that is
// whole.
int64_t PoolsWithin(const Json& json, const std::string& budget_key, const std::string& pool_key);

}  // namespace winnow
