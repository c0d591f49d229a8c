// A stack of its own to run on, and switches between such stacks that make no system call.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <memory>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace winnow {

class Fiber {
 public:
  // Stands for whichever stack first switches away from it.
  Fiber() = default;
  // The first switch to it calls `body`, which never returns. Its frames are never unwound.
  Fiber(void (*body)(void*), void* argument)
      : body_(body), argument_(argument), stack_(new char[kStackBytes]), bottom_(stack_.get()) {}
  Fiber(const Fiber&) = delete;

  // Called on this fiber. Returns when another switches back to it.
  __attribute__((noinline, no_sanitize_address)) void SwitchTo(Fiber& next) {
    started_ = true;
    next.previous_ = this;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.bytes_);
#endif
    // swapcontext() would also save the signal mask, which costs many times the switch itself.
    if (__builtin_setjmp(registers_) == 0) next.Resume();
    Arrive();
  }

 private:
  static constexpr size_t kStackBytes = 64 << 10;

  __attribute__((noinline, no_sanitize_address)) void Resume() {
    if (started_) __builtin_longjmp(registers_, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack_.get();
    context.uc_stack.ss_size = kStackBytes;
    context.uc_link = nullptr;
    static thread_local Fiber* starting;
    starting = this;
    makecontext(
        &context,
        [] {
          starting->Arrive();
          starting->body_(starting->argument_);
        },
        0);
    setcontext(&context);
  }

  void Arrive() {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack_, &previous_->bottom_, &previous_->bytes_);
#endif
  }

  void (*body_)(void*) = nullptr;
  void* argument_ = nullptr;
  std::unique_ptr<char[]> stack_;
  void* registers_[5] = {};
  bool started_ = false;

  // What AddressSanitizer must be told.
  [[maybe_unused]] const void* bottom_ = nullptr;
  [[maybe_unused]] size_t bytes_ = kStackBytes;
  [[maybe_unused]] void* fake_stack_ = nullptr;
  Fiber* previous_ = nullptr;
};

}  // namespace winnow
