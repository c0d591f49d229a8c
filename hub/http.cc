#include "hub/http.h"

#include <algorithm>
#include <array>
#include <exception>
#include <new>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <curl/curl.h>

#include "io/context.h"

namespace winnow {
namespace {

constexpr int kMostRedirects = 10;
constexpr int kLongestConnect = 30;  // seconds
constexpr size_t kLargestBody = size_t{64} << 20;

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

CURL* NewHandle() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = kStarted == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) throw std::runtime_error("libcurl could not start");
  return handle;
}

// Empty unless `url` is an http or https address.
std::string OriginOrEmpty(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const CurlText owner(text, curl_free);
    return absl::AsciiStrToLower(text == nullptr ? "" : text);
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return "";
  return absl::StrCat(scheme, "://", part(CURLUPART_HOST), ":", part(CURLUPART_PORT));
}

// What libcurl's callbacks work on. No exception may pass through libcurl, so one waits here.
struct Transfer {
  const HttpRequest& request;
  HttpReply reply;
  std::exception_ptr failure;

  void AddHeader(std::string_view piece) {
    const std::string line(piece);
    if (line.starts_with("HTTP/")) {  // "HTTP/1.1 200 OK"; a proxy's reply may have come first
      reply = {};
      if (!absl::SimpleAtoi(line.substr(line.find(' ') + 1, 3), &reply.status)) reply.status = 0;
    } else if (const size_t colon = line.find(':'); colon != std::string::npos) {
      std::string value = line.substr(colon + 1);
      absl::StripAsciiWhitespace(&value);
      reply.headers[absl::AsciiStrToLower(line.substr(0, colon))] = value;
    }
  }

  void AddBody(std::string_view piece) {
    if (reply.ok() && request.consume) return request.consume(reply.status, piece);
    if (reply.body.size() > kLargestBody) throw ConnectionError("the reply is too long", false);
    reply.body += piece;
  }
};

template <void (Transfer::*Add)(std::string_view)>
size_t Callback(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    (transfer.*Add)({data, size});
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return size + 1;  // any other count ends the transfer
  }
}

// libcurl calls this at least once a second, even while nothing arrives.
int EndIfStopped(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  try {
    ThrowIfStopped();
    return 0;
  } catch (...) {
    static_cast<Transfer*>(context)->failure = std::current_exception();
    return 1;
  }
}

}  // namespace

std::string Origin(const std::string& url) {
  std::string origin = OriginOrEmpty(url);
  if (origin.empty()) throw InputError("'", url, "' is not an http:// or https:// address");
  return origin;
}

std::string EscapeSegment(std::string_view text) {
  if (text.empty()) return "";  // libcurl takes a length of 0 to mean "up to the NUL"
  const CurlText escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                         curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

std::string HttpReply::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Http::Http(HttpOptions options)
    : options_(std::move(options)), handle_(NewHandle(), curl_easy_cleanup) {}

HttpReply Http::Get(const HttpRequest& request) {
  std::string url = request.url;
  bool with_token = !options_.token.empty() && !request.anonymous;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    const std::string origin = OriginOrEmpty(url);
    if (origin.empty())
      throw ConnectionError(absl::StrCat("'", url, "' is not a web address"), false);
    with_token = with_token && origin == options_.token_origin;
    HttpReply reply = GetOne(url, request, with_token);
    reply.had_token = with_token;
    const char* next = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr || (request.stop_at && request.stop_at(reply))) return reply;
    url = next;
  }
  throw ConnectionError("too many redirects", false);
}

HttpReply Http::GetOne(const std::string& url, const HttpRequest& request, bool with_token) {
  using Long = long;  // the type of libcurl's numeric options
  Transfer transfer{request};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> authorization(
      with_token ? curl_slist_append(nullptr, ("Authorization: Bearer " + options_.token).c_str())
                 : nullptr,
      curl_slist_free_all);

  CURL* curl = handle_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "winnow");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, authorization.get());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 19);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT,
                   Long{std::min(request.timeout_seconds, kLongestConnect)});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, Long{request.timeout_seconds});
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &Callback<&Transfer::AddHeader>);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &Callback<&Transfer::AddBody>);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &EndIfStopped);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  if (request.headers_only) curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.offset > 0 || request.end > 0) {
    const std::string last = request.end > 0 ? absl::StrCat(request.end - 1) : "";
    curl_easy_setopt(curl, CURLOPT_RANGE, absl::StrCat(request.offset, "-", last).c_str());
  }
  if (!options_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, options_.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code == CURLE_OK) return std::move(transfer.reply);
  const bool trust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  throw ConnectionError(
      absl::StrCat(cause[0] != '\0' ? cause.data() : curl_easy_strerror(code),
                   trust ? " (SSL_CERT_FILE names the certificates to trust)" : ""),
      !trust);
}

}  // namespace winnow
