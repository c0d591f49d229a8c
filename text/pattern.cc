#include "text/pattern.h"

#include <oniguruma.h>

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <new>

#include "io/error.h"
#include "text/tokenizer/unicode_versions.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

constexpr size_t kLongestPattern = 16384;

const OnigUChar* Bytes(std::string_view text) {
  return reinterpret_cast<const OnigUChar*>(text.data());
}

std::string Describe(int status, OnigErrorInfo details = {}) {
  std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
  const int length = onig_error_code_to_str(message.data(), status, &details);
  return {message.begin(), message.begin() + length};
}

// Turns each \p{X}, \p{^X} and \P{X} into a class that knows the category's recent members.
std::string WidenCategories(std::string_view expression) {
  std::string widened;
  while (!expression.empty()) {
    const bool property = expression.starts_with("\\p{") || expression.starts_with("\\P{");
    const size_t close = property ? expression.find('}') : std::string_view::npos;
    if (close == std::string_view::npos) {
      const std::string_view plain = expression.substr(0, expression[0] == '\\' ? 2 : 1);
      widened += plain;
      expression.remove_prefix(plain.size());
      continue;
    }
    std::string_view name = expression.substr(3, close - 3);
    const bool negated = (expression[1] == 'P') != name.starts_with('^');
    if (name.starts_with('^')) name.remove_prefix(1);
    const std::string recent = RecentMembers(name);
    widened += recent.empty() ? std::string(expression.substr(0, close + 1))
                              : Concat(negated ? "[^" : "[", "\\p{", name, "}", recent, "]");
    expression.remove_prefix(close + 1);
  }
  return widened;
}

// DeepSeek-V2's pattern for the space that ends a line is tried from each character of a run, in
// quadratic time. Where it fails at the run's start it fails throughout.
std::string_view WithoutRetries(std::string_view expression) {
  return expression == R"(\s+$)" ? R"((?:\G|(?<!\s))\s+$)" : expression;
}

void CheckLength(const std::string& pattern) {
  if (pattern.size() > kLongestPattern) {
    throw InputError("the pattern has ", pattern.size(), " bytes, and the limit is ",
                     kLongestPattern);
  }
}

// The state of the searches through one text.
class Search {
 public:
  explicit Search(std::string_view text) : text_(text) {
    if (text.size() > std::numeric_limits<int>::max()) {
      throw InputError("a text of ", text.size(), " bytes is too long to tokenize in one piece");
    }
    if (!region_ || !limits_) throw std::bad_alloc();
    // Released patterns step back a few times over each byte of a run, which a fixed limit forbids.
    const size_t retries = 10'000'000 + 16 * text.size();
    onig_set_retry_limit_in_match_of_match_param(limits_.get(), retries);
    onig_set_retry_limit_in_search_of_match_param(limits_.get(), retries);
  }

  // Finds the first match at `offset` or later. The status is negative if there is none.
  int Next(OnigRegex regex, size_t offset) {
    const OnigUChar* begin = Bytes(text_);
    const OnigUChar* end = begin + text_.size();
    return onig_search_with_param(regex, begin, end, begin + offset, end, region_.get(),
                                  ONIG_OPTION_NONE, limits_.get());
  }

  size_t begin() const { return region_->beg[0]; }
  size_t end() const { return region_->end[0]; }

  // The last match's first group that is not empty, or all of it if there are no groups.
  std::string_view Captured() const {
    for (int group = region_->num_regs > 1 ? 1 : 0; group < region_->num_regs; ++group) {
      const int length = region_->end[group] - region_->beg[group];
      if (length > 0) return text_.substr(region_->beg[group], length);
    }
    return {};
  }

 private:
  struct Free {
    void operator()(OnigRegion* region) const { onig_region_free(region, /*free_self=*/1); }
    void operator()(OnigMatchParam* limits) const { onig_free_match_param(limits); }
  };

  std::string_view text_;
  std::unique_ptr<OnigRegion, Free> region_{onig_region_new()};
  std::unique_ptr<OnigMatchParam, Free> limits_{onig_new_match_param()};
};

}  // namespace

struct Pattern::Compiled {
  Compiled(std::string as_written, std::string_view expression, OnigSyntaxType* syntax)
      : shown(std::move(as_written)) {
    static std::mutex mutex;  // Oniguruma sets up its tables as it compiles.
    const std::lock_guard lock(mutex);
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    onig_initialize(&encoding, 1);
    OnigErrorInfo details{};
    const int status = onig_new(&regex, Bytes(expression), Bytes(expression) + expression.size(),
                                ONIG_OPTION_NONE, encoding, syntax, &details);
    if (status != ONIG_NORMAL) {
      throw InputError("the pattern '", shown, "' is malformed: ", Describe(status, details));
    }
  }
  ~Compiled() { onig_free(regex); }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  // Calls `visit` with the search at each match, and the offset from which it looked.
  template <typename Visit>
  void ForEach(std::string_view text, const Visit& visit) const {
    Search search(text);
    size_t offset = 0;
    size_t previous_end = std::string_view::npos;
    while (true) {
      const int status = search.Next(regex, offset);
      if (status == ONIG_MISMATCH) return;
      if (status < 0) {
        throw InputError("the pattern '", shown, "' failed at offset ", offset, ": ",
                         Describe(status));
      }
      if (search.end() != previous_end) {
        visit(search, offset);
        offset = previous_end = search.end();
      } else if (offset < text.size()) {
        NextCharacter(text, offset);
      } else {
        return;
      }
    }
  }

  std::string shown;
  OnigRegex regex = nullptr;
};

Pattern Pattern::Regex(const std::string& expression) {
  CheckLength(expression);
  return Pattern(std::make_shared<Compiled>(expression, WidenCategories(WithoutRetries(expression)),
                                            ONIG_SYNTAX_ONIGURUMA));
}

Pattern Pattern::Python(const std::string& expression) {
  CheckLength(expression);
  return Pattern(std::make_shared<Compiled>(expression, expression, ONIG_SYNTAX_PYTHON));
}

Pattern Pattern::Literal(const std::string& text) {
  CheckLength(text);
  return Pattern(std::make_shared<Compiled>(text, text, ONIG_SYNTAX_ASIS));
}

void Pattern::ForEachMatch(std::string_view text,
                           const std::function<void(size_t begin, size_t end)>& visit) const {
  compiled_->ForEach(text, [&](const Search& search, size_t offset) {
    visit(std::max(search.begin(), offset), search.end());  // \K can reach further back.
  });
}

std::vector<std::string_view> Pattern::FindAll(std::string_view text) const {
  std::vector<std::string_view> found;
  compiled_->ForEach(
      text, [&](const Search& search, size_t /*offset*/) { found.push_back(search.Captured()); });
  return found;
}

std::string Pattern::Replace(
    std::string_view text,
    const std::function<std::string(const std::string&)>& replacement) const {
  std::string result;
  size_t done = 0;
  ForEachMatch(text, [&](size_t begin, size_t end) {
    result += text.substr(done, begin - done);
    result += replacement(std::string(text.substr(begin, end - begin)));
    done = end;
  });
  return result.append(text.substr(done));
}

bool Pattern::MatchesAt(std::string_view text, size_t offset) const {
  const OnigUChar* begin = Bytes(text);
  return onig_match(compiled_->regex, begin, begin + text.size(), begin + offset, nullptr,
                    ONIG_OPTION_NONE) >= 0;
}

}  // namespace winnow
