// Small output heads for the CUDA scoring kernels, and their scores in float64.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "cuda/score_compare.h"

namespace winnow::cuda {

template <typename T>
float Dot(const T* a, const T* b, int64_t width) {
  float sum = 0;
  for (int64_t k = 0; k < width; ++k) sum += Widen(a[k]) * Widen(b[k]);
  return sum;
}

template <typename T>
struct Model {
  // The values are small multiples of a half, so that every type holds them and their products.
  Model(int64_t tokens, int64_t vocabulary, int64_t width, bool extras, int seed)
      : width(width), cap(extras ? 9 : 0) {
    std::mt19937 random(seed);
    const auto values = [&](int64_t count) {
      std::vector<T> drawn(count);
      for (T& value : drawn) value = Narrow<T>(static_cast<float>(random() % 13) / 2 - 3);
      return drawn;
    };
    hidden = values(tokens * width);
    weight = values(vocabulary * width);
    if (extras) bias = values(vocabulary);
  }

  ScoredModel<T> pointers() const {
    return {hidden.data(), weight.data(), bias.empty() ? nullptr : bias.data(), width, scale, cap};
  }
  int64_t tokens() const { return std::ssize(hidden) / width; }
  int64_t vocabulary() const { return std::ssize(weight) / width; }

  std::vector<double> LogProbs(int64_t row) const {
    std::vector<double> logits(vocabulary());
    for (size_t i = 0; i < logits.size(); ++i) {
      const double product = Dot(&hidden[row * width], &weight[i * width], width);
      logits[i] = (product + (bias.empty() ? 0 : Widen(bias[i]))) * scale;
      if (cap > 0) logits[i] = cap * std::tanh(logits[i] / cap);
    }
    const double top = *std::max_element(logits.begin(), logits.end());
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit - top);
    for (double& logit : logits) logit -= top + std::log(sum);
    return logits;
  }

  std::vector<T> hidden;
  std::vector<T> weight;
  std::vector<T> bias;
  int64_t width;
  float scale = 0.75;
  float cap;
};

// The outputs, unwritten, and targets at the edges of the tiles.
struct Results {
  Results(int64_t tokens, int64_t vocabulary, int64_t tile_columns)
      : targets(tokens, vocabulary - 1), argmax(tokens, -1) {
    for (int64_t row = 1; row < tokens; ++row) {
      targets[row] = (row - 1) * std::min(tile_columns, vocabulary - 2) % vocabulary;
    }
    for (auto* values : {&log_prob, &entropy, &variance, &reference_log_prob, &kl, &jsd, &top1}) {
      values->assign(tokens, NAN);
    }
  }

  CompareOutputs pointers() {
    return {{log_prob.data(), entropy.data(), variance.data(), argmax.data()},
            reference_log_prob.data(),
            kl.data(),
            jsd.data(),
            top1.data()};
  }

  template <typename T>
  ScoreProblem<T> Of(const Model<T>& model) {
    return {model.pointers(), targets.data(), model.tokens(), model.vocabulary(),
            pointers().scores};
  }
  template <typename T>
  CompareProblem<T> Of(const Model<T>& reference, const Model<T>& model) {
    return {{reference.pointers(), model.pointers()},
            targets.data(),
            model.tokens(),
            model.vocabulary(),
            pointers()};
  }

  std::vector<int64_t> targets, argmax;
  std::vector<float> log_prob, entropy, variance, reference_log_prob, kl, jsd, top1;
};

inline int64_t Argmax(const std::vector<double>& values) {
  return std::max_element(values.begin(), values.end()) - values.begin();
}

inline void ExpectScores(const Results& found, int64_t row, const std::vector<double>& log_q) {
  double mean = 0;
  double square = 0;
  for (const double value : log_q) {
    mean += std::exp(value) * value;
    square += std::exp(value) * value * value;
  }
  EXPECT_NEAR(found.log_prob[row], log_q[found.targets[row]], 1e-5);
  EXPECT_NEAR(found.entropy[row], -mean, 1e-5);
  EXPECT_NEAR(found.variance[row], square - mean * mean, 1e-5);
  EXPECT_EQ(found.argmax[row], Argmax(log_q));
}

// KL and JSD are held to a relative error.
template <typename T>
void ExpectComparison(const Results& found, const Model<T>& reference, const Model<T>& model,
                      double tolerance = 1e-5) {
  for (int64_t row = 0; row < model.tokens(); ++row) {
    const std::vector<double> log_p = reference.LogProbs(row);
    const std::vector<double> log_q = model.LogProbs(row);
    double kl = 0;
    double jsd = 0;
    for (size_t i = 0; i < log_p.size(); ++i) {
      const double p = std::exp(log_p[i]);
      const double q = std::exp(log_q[i]);
      const double log_mixture = std::log((p + q) / 2);
      kl += p * (log_p[i] - log_q[i]);
      jsd += (p * (log_p[i] - log_mixture) + q * (log_q[i] - log_mixture)) / 2;
    }
    ExpectScores(found, row, log_q);
    EXPECT_NEAR(found.reference_log_prob[row], log_p[found.targets[row]], 1e-5);
    EXPECT_NEAR(found.kl[row], kl, tolerance * kl);
    EXPECT_NEAR(found.jsd[row], jsd, tolerance * jsd);
    EXPECT_EQ(found.top1[row], Argmax(log_p) == Argmax(log_q));
  }
}

}  // namespace winnow::cuda
