#include "hub/client.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "hub/retry.h"
#include "io/context.h"
#include "io/hash.h"
#include "io/json.h"
#include "io/progress.h"

namespace winnow {
namespace {

constexpr int kRetries = 6;
constexpr int kRetriesWhileSilent = 2;  // a hub that has never answered is unlikely to start
constexpr int kHurriedTimeout = 5;
constexpr int kMostPages = 1000;
// The hub's storage refuses to send a larger file whole, so that is asked for a range at a time.
constexpr int64_t kLargestWholeFile = 50'000'000'000;
constexpr int64_t kRange = 500'000'000;

constexpr const char* kInvalidToken = "is invalid or has expired";

// What a 401 says of the token. Empty if it may only mean that the repository is hidden.
std::string TokenFault(const HttpReply& reply) {
  const std::string message = absl::AsciiStrToLower(reply.Header("x-error-message"));
  if (absl::StrContains(message, "expired")) return "has expired";
  const bool blames_token =
      absl::StrContains(message, "credentials") || absl::StrContains(message, "token");
  return blames_token ? kInvalidToken : "";
}

std::string Describe(const HttpReply& reply) {
  const std::string message = reply.Header("x-error-message");
  return absl::StrCat("HTTP ", reply.status, message.empty() ? "" : ", " + message.substr(0, 300));
}

// From `Link: <address>; rel="next"`. Empty on the last page.
std::string NextPage(const HttpReply& reply) {
  const std::string links = reply.Header("link");
  const size_t relation = links.find("rel=\"next\"");
  const size_t open = links.rfind('<', relation);
  if (relation == links.npos || open == links.npos) return "";
  return links.substr(open + 1, links.find('>', open) - open - 1);
}

HubFile ParseFile(const Json& entry) {
  const Json& lfs = Member(entry, "lfs");
  return {.path = Get<std::string>(entry, "path"),
          .size = Get<int64_t>(entry, "size"),
          .git_hash = Get<std::string>(entry, "oid"),
          .sha256 = lfs.is_null() ? "" : Get<std::string>(lfs, "oid"),
          .xet_hash = Find<std::string>(entry, "xetHash").value_or("")};
}

// A file is described by the hub's redirect to its storage, which may refuse a request for headers.
bool DescribesFile(const HttpReply& redirect) {
  return !redirect.Header("x-repo-commit").empty() &&
         (!redirect.Header("x-linked-size").empty() ||
          !redirect.Header("location").starts_with('/'));
}

// Runs `read` on a reply's JSON. If that has another form, the hub was not reached.
void ReadReply(const std::string& origin, const HttpReply& reply,
               const std::function<void(const Json&)>& read) {
  try {
    read(ParseJson(reply.body));
  } catch (const InputError& error) {
    throw HubUnavailable(origin, " does not answer like a Hugging Face hub: ", error.what());
  }
}

}  // namespace

HubClient::HubClient(HubEnvironment environment, HubName name, bool hurry)
    : environment_(std::move(environment)),
      name_(std::move(name)),
      http_(environment_.http),
      hurry_(hurry) {}

HubClient HubClient::Fork() const {
  HubClient fork(environment_, name_, hurry_);
  fork.has_answered_ = has_answered_;
  fork.anonymous_ = anonymous_;
  fork.token_fault_ = token_fault_;
  return fork;
}

std::string HubClient::Commit() {
  const HttpReply reply =
      Query(absl::StrCat(environment_.endpoint, "/api/", name_.kind(), "/", name_.repository,
                         "/revision/", EscapeSegment(name_.revision)));
  std::string commit;
  ReadReply(environment_.http.token_origin, reply, [&](const Json& model) {
    commit = Get<std::string>(model, "sha");
    if (!IsGitHash(commit)) throw InputError(Excerpt(commit), " is not a commit");
    for (const Json& sibling : Member(model, "siblings")) {
      if (sibling.contains("rfilename") && sibling["rfilename"].is_string()) {
        known_paths_.push_back(sibling["rfilename"]);
      }
    }
  });
  return commit;
}

HubListing HubClient::List(const std::string& commit) {
  HubListing listing;
  std::string url =
      absl::StrCat(environment_.endpoint, "/api/", name_.kind(), "/", name_.repository, "/tree/",
                   commit, "?recursive=true&expand=false");
  for (int page = 0; !url.empty(); ++page) {
    if (page == kMostPages) throw HubUnavailable("the hub's list of files does not end");
    const HttpReply reply = Query(url);
    ReadReply(environment_.http.token_origin, reply, [&](const Json& entries) {
      if (!entries.is_array()) throw InputError("expected a list, found ", Excerpt(entries));
      for (const Json& entry : entries) {
        if (Get<std::string>(entry, "type") != "file") continue;
        const HubFile file = ParseFile(entry);
        listing[file.path] = file;
      }
    });
    url = NextPage(reply);
  }
  for (const auto& [path, file] : listing) {
    // Anyone may list a gated repository, but asterisks may stand in for its hashes.
    if (file.blob().starts_with('*') || file.xet_hash.starts_with('*')) RefuseGated();
    CheckHubFile(file);
  }
  return listing;
}

std::optional<ServedFile> HubClient::FindFile(const std::string& revision,
                                              const std::string& path) {
  const HttpReply reply = HeadersOf(revision, path);
  // For what it lacks, a mirror may answer 403 or show its home page.
  if (reply.status < 400) {
    if (reply.Header("x-repo-commit").empty()) return std::nullopt;
    return ReadHeaders(reply, revision, path);
  }
  if (reply.status == 404 || (reply.status == 403 && reply.Header("x-error-code").empty())) {
    return std::nullopt;
  }
  Refuse(reply);
}

ServedFile HubClient::RequireFile(const std::string& revision, const std::string& path) {
  const HttpReply reply = HeadersOf(revision, path);
  if (reply.status < 400) return ReadHeaders(reply, revision, path);
  if (reply.Header("x-error-code") == "EntryNotFound") {
    throw InputError("the repository has no ", path);
  }
  Refuse(reply);
}

void HubClient::Download(const std::string& commit, const HubFile& file, int64_t offset,
                         const Receiver& receive) {
  const std::string url = FileUrl(file.revision.empty() ? commit : file.revision, file.path);
  int64_t furthest = offset;
  const auto attempt = [&](int timeout_seconds) {
    if (offset == file.size) return HttpReply{.status = 200};  // it broke after the last byte
    bool is_first = true;
    const auto consume = [&](int status, std::string_view piece) {
      if (std::exchange(is_first, false) && status != 206) offset = 0;
      has_answered_ = true;
      receive(offset, piece);
      offset += std::ssize(piece);
      furthest = std::max(furthest, offset);
    };
    HttpRequest request{url, offset, timeout_seconds, consume};
    if (file.size > kLargestWholeFile) request.end = offset + std::min(kRange, file.size - offset);
    return Send(request);
  };
  try {
    for (bool more = true; more;) {
      const int64_t before = offset;
      const HttpReply reply =
          Retry(kRetries, environment_.download_timeout_seconds, attempt, &furthest);
      if (!reply.ok()) Refuse(reply);
      more = reply.status == 206 && offset > before && offset < file.size;
    }
  } catch (const HubUnavailable& error) {
    throw HubUnavailable(file.path, ": ", error.what());
  }
}

std::string HubClient::FileUrl(const std::string& revision, const std::string& path) const {
  return absl::StrCat(environment_.endpoint, name_.is_dataset ? "/datasets/" : "/",
                      name_.repository, "/resolve/", EscapeSegment(revision), "/",
                      absl::StrReplaceAll(EscapeSegment(path), {{"%2F", "/"}}));
}

HttpReply HubClient::Query(const std::string& url) {
  const auto attempt = [&](int timeout_seconds) {
    return Send({.url = url, .timeout_seconds = timeout_seconds});
  };
  const bool had_answered = has_answered_;
  HttpReply reply;
  try {
    reply = Retry(api_keeps_failing_ ? 0 : kRetries, environment_.query_timeout_seconds, attempt);
  } catch (const HubRefusal&) {
    api_keeps_failing_ = true;
    throw;
  }
  if (!reply.ok()) Refuse(reply);
  if (!Json::accept(reply.body)) {  // a network's sign-in page, or a mirror's home page
    has_answered_ = had_answered;
    throw HubRefusal(environment_.http.token_origin,
                     " does not answer like a Hugging Face hub: its reply is not JSON");
  }
  return reply;
}

HttpReply HubClient::HeadersOf(const std::string& revision, const std::string& path) {
  const auto attempt = [&](int timeout_seconds) {
    return Send({.url = FileUrl(revision, path),
                 .timeout_seconds = timeout_seconds,
                 .headers_only = true,
                 .stop_at = DescribesFile});
  };
  const bool seems_down = api_keeps_failing_ && !has_answered_;
  return Retry(seems_down ? 0 : kRetries, environment_.query_timeout_seconds, attempt);
}

ServedFile HubClient::ReadHeaders(const HttpReply& reply, const std::string& revision,
                                  const std::string& path) const {
  const std::string commit = reply.Header("x-repo-commit");
  if (!IsGitHash(commit)) {
    throw HubUnavailable(environment_.http.token_origin,
                         " does not answer like a Hugging Face hub: it lists no files, and its ",
                         "reply for ", path, " has no commit in the header X-Repo-Commit");
  }
  HubFile file{.path = path, .revision = revision};
  std::string size = reply.Header("x-linked-size");
  if (size.empty() && reply.ok()) size = reply.Header("content-length");
  if (!absl::SimpleAtoi(size, &file.size) || file.size < 0) file.size = kUnknownSize;

  std::string tag = reply.Header("x-linked-etag");
  if (tag.empty()) tag = reply.Header("etag");
  tag = absl::StrReplaceAll(tag, {{"W/", ""}, {"\"", ""}});
  if (IsGitHash(tag)) {
    file.git_hash = tag;
  } else if (IsSha256(tag) && tag != reply.Header("x-xet-hash")) {
    file.sha256 = tag;
  } else {  // such a tag tells only the versions of one file apart
    file.label = Sha256(DumpLine(Json::array({path, tag.empty() ? commit : tag})));
  }
  return {commit, file};
}

HttpReply HubClient::Send(HttpRequest request) {
  request.anonymous = anonymous_;
  HttpReply reply = http_.Get(request);
  if (reply.status != 401 || !reply.had_token) return reply;
  token_fault_ = TokenFault(reply);
  request.anonymous = true;
  HttpReply without_token = http_.Get(request);
  if (without_token.status == 401) return reply;
  if (without_token.status < 400) {
    anonymous_ = true;
    if (token_fault_.empty()) token_fault_ = kInvalidToken;
    std::call_once(CurrentContext().pins->warned_of_token, [&] {
      Warn(absl::StrCat(name_.repository, ": the token in ", environment_.token_place, " ",
                        token_fault_, " (", Describe(reply), "); going on without it"));
    });
  }
  return without_token;
}

HttpReply HubClient::Retry(int most_retries, int timeout_seconds,
                           const std::function<HttpReply(int)>& attempt, const int64_t* furthest) {
  const auto in_a_hurry = [&] { return hurry_ && !has_answered_; };
  for (int failures = 0;; ++failures) {
    const int64_t before = furthest == nullptr ? 0 : *furthest;
    int retries = most_retries;
    HttpReply reply;  // its status stays 0 if none comes
    std::string cause;
    try {
      reply = attempt(in_a_hurry() ? std::min(timeout_seconds, kHurriedTimeout) : timeout_seconds);
      if (reply.status < 400) has_answered_ = true;
      if (!IsTransient(reply.status)) return reply;
      cause = Describe(reply);
    } catch (const ConnectionError& error) {
      if (!has_answered_) retries = std::min(retries, kRetriesWhileSilent);
      if (!error.transient()) retries = 0;
      cause = error.what();
    }
    if (furthest != nullptr && *furthest > before) failures = 0;
    if (failures >= retries || in_a_hurry()) {
      const std::string& origin = environment_.http.token_origin;
      const std::string message =
          reply.status == 429
              ? absl::StrCat(origin, " has had too many requests (", cause, "); try again later",
                             reply.had_token ? "" : ", or set HF_TOKEN to raise the limit")
              : absl::StrCat("cannot reach ", origin, ": ", cause);
      if (reply.status == 0 || in_a_hurry()) throw HubUnavailable(message);
      throw HubRefusal(message);
    }
    const double seconds = PauseAfter(reply, failures);
    Note(absl::StrCat(name_.repository, ": ", cause, "; trying again in ", seconds, "s"));
    Pause(seconds);
  }
}

void HubClient::Refuse(const HttpReply& reply) const {
  const std::string code = reply.Header("x-error-code");
  if (code == "RevisionNotFound") {
    throw InputError("the repository has no branch, tag or commit '", name_.revision, "'");
  }
  if (code == "GatedRepo") RefuseGated();
  // Once the hub has answered for the repository, that is known to exist.
  if (code == "EntryNotFound" || has_answered_ || (reply.status != 401 && reply.status != 404)) {
    throw HubRefusal("the hub refused the request (", Describe(reply), ")",
                     reply.status == 401 ? "; " + TokenAdvice() : "");
  }
  if (!token_fault_.empty()) {
    throw HubRefusal("the token in ", environment_.token_place, " ", token_fault_, " (",
                     Describe(reply), "), and without it the hub shows no such repository; ",
                     "replace the token, and check the spelling");
  }
  // To a stranger, the hub answers 401 for a private repository and an unknown one alike. A mirror
  // may not say whether it lacks the repository or the revision.
  const bool may_be_revision = reply.status == 404 && code.empty() && name_.revision != "main";
  throw HubRefusal("there is no such ", name_.is_dataset ? "file or " : "",
                   "folder, and the hub shows no such repository",
                   may_be_revision ? absl::StrCat(" with the revision '", name_.revision, "'") : "",
                   " (", Describe(reply), "); check the spelling, and if it is private, ",
                   TokenAdvice());
}

void HubClient::RefuseGated() const {
  throw HubUnavailable("the repository is gated; ask for access on its page at the hub, and ",
                       TokenAdvice());
}

std::string HubClient::TokenAdvice() const {
  if (!token_fault_.empty()) {
    return absl::StrCat("replace the token in ", environment_.token_place, ", which ",
                        token_fault_);
  }
  return environment_.http.token.empty() ? "set HF_TOKEN to your access token"
                                         : "check that your token is valid and may read it";
}

}  // namespace winnow
