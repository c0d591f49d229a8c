#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "io/error.h"
#include "io/http.h"
#include "io/hub_environment.h"
#include "io/hub_repository.h"

namespace winnow {

// The hub cannot be reached, or will not serve the repository. A cached copy may stand in.
class HubUnavailable : public InputError {
 public:
  using InputError::InputError;
};

// The hub's routes for one repository, with retries. For one thread at a time.
class HubClient {
 public:
  // With `hurry`, for when the cache could stand in, the hub gets one brief chance to answer. Once
  // it has, the client is as patient as any.
  HubClient(HubEnvironment environment, HubName name, bool hurry);

  // A client with connections of its own, for another thread.
  HubClient Fork() const;

  // The commit that the name's revision stands for now.
  std::string Commit();
  // Every file has passed CheckHubFile().
  HubListing List(const std::string& commit);

  // Takes the bytes of a file that start at `offset`.
  using Receiver = std::function<void(int64_t offset, std::string_view piece)>;
  // Passes the file from `offset` on to `receive`, resuming after any break. The offsets go back to
  // 0 whenever the server will not resume.
  void Download(const std::string& commit, const HubFile& file, int64_t offset,
                const Receiver& receive);

 private:
  HttpReply Query(const std::string& url);
  // Repeats `attempt`, which is given its timeout, until it succeeds. The count of failures starts
  // again whenever `*furthest` has grown.
  HttpReply Retry(int timeout_seconds, const std::function<HttpReply(int)>& attempt,
                  const int64_t* furthest = nullptr);
  [[noreturn]] void Refuse(const HttpReply& reply) const;
  [[noreturn]] void RefuseGated() const;
  std::string TokenAdvice() const;

  HubEnvironment environment_;
  HubName name_;
  Http http_;
  bool hurry_;
  bool has_answered_ = false;
};

}  // namespace winnow
