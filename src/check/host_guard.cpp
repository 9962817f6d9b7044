#include "check/host_guard.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace warpwise::check {
namespace {

// A step costs two signals, so after each new closure there are only so many.
constexpr int kSteps = 64;
constexpr size_t kMaxClosuresToStep = 16;

struct Handlers {
  std::function<Resumption(const HostFault&)> on_fault;
  std::function<void()> after_step;
  struct sigaction earlier_fault{};
  struct sigaction earlier_trap{};
};
Handlers* handlers = nullptr;  // Never destroyed: static destructors can fault too.
thread_local bool is_stepping = false;

uint64_t page_size() { return sysconf(_SC_PAGESIZE); }
uint64_t page_of(uint64_t address) { return address - address % page_size(); }

void protect(uint64_t start, uint64_t end, int rights) {
  if (start < end) mprotect(reinterpret_cast<void*>(start), end - start, rights);
}

HostFault fault_from(const siginfo_t& info, const ucontext_t& context) {
  const auto address = reinterpret_cast<uint64_t>(info.si_addr);
#if defined(__x86_64__)
  const greg_t* registers = context.uc_mcontext.gregs;
  return {address, (registers[REG_ERR] & 2) != 0, reinterpret_cast<void*>(registers[REG_RIP])};
#else
  return {address, false, reinterpret_cast<void*>(context.uc_mcontext.pc)};
#endif
}

// False where there is no such flag.
bool set_single_step([[maybe_unused]] ucontext_t& context, [[maybe_unused]] bool steps) {
#if defined(__x86_64__)
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = steps ? flags | kTrapFlag : flags & ~kTrapFlag;
  return true;
#else
  return false;
#endif
}

void pass_on(const struct sigaction& earlier, int signal, siginfo_t* info, void* context) {
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(signal, info, context);
  if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN) return earlier.sa_handler(signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// The signals come from the program's own load or store, never from within the allocator, so we may lock and allocate.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  auto& registers = *static_cast<ucontext_t*>(context);
  const Resumption next =
      info->si_code == SEGV_ACCERR ? handlers->on_fault(fault_from(*info, registers)) : Resumption::Refuse;
  errno = saved_errno;
  if (next == Resumption::Refuse) return pass_on(handlers->earlier_fault, signal, info, context);
  if (next == Resumption::Step && sigismember(&registers.uc_sigmask, SIGTRAP) == 0) {
    is_stepping = set_single_step(registers, true);
  }
}

void on_trap(int signal, siginfo_t* info, void* context) {
  if (!std::exchange(is_stepping, false)) return pass_on(handlers->earlier_trap, signal, info, context);
  const int saved_errno = errno;
  set_single_step(*static_cast<ucontext_t*>(context), false);
  handlers->after_step();
  errno = saved_errno;
}

void take_over(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& earlier) {
  struct sigaction ours{};
  ours.sa_sigaction = handler;
  ours.sa_flags = SA_SIGINFO;
  struct sigaction before{};
  sigaction(signal, &ours, &before);
  if (before.sa_sigaction != handler) earlier = before;
}

// The program may have installed handlers of its own since.
void take_over_signals() {
  take_over(SIGSEGV, on_segmentation_fault, handlers->earlier_fault);
  take_over(SIGTRAP, on_trap, handlers->earlier_trap);
}

}  // namespace

void handle_host_faults(std::function<Resumption(const HostFault&)> on_fault, std::function<void()> after_step) {
  handlers = new Handlers{std::move(on_fault), std::move(after_step)};
  take_over_signals();
}

void HostGuard::Closure::apply() const { protect(start, end, is_written ? PROT_NONE : PROT_READ); }

void HostGuard::close(const Object& object, uint64_t start, uint64_t end, bool is_written,
                      const ActivityPtr& activity) {
  // A system call that file_calls.h does not reach fails on a closed page. So a page that is shared with the next part
  // of the buffer, as in double buffering, stays open, unless the part has no page of its own.
  const uint64_t first = object.address + start;
  const uint64_t last = object.address + end + page_size() - 1;
  Closure closure{object.address, page_of(first + page_size() - 1),
                  page_of(end == object.size() ? last : object.address + end), is_written, activity};
  if (closure.start >= closure.end) closure = {object.address, page_of(first), page_of(last), is_written, activity};
  take_over_signals();
  steps_left_ = kSteps;
  // The same pages are often used again and again before the host waits.
  std::erase_if(closures_, [&](const Closure& old) {
    return old.start >= closure.start && old.end <= closure.end && (is_written || !old.is_written) &&
           activity->follows(*old.activity);
  });
  closure.apply();
  for (const Closure& other : closures_) {
    if (!is_written && other.is_written && other.start < closure.end && closure.start < other.end) other.apply();
  }
  closures_.push_back(closure);
}

void HostGuard::open_settled(const Timeline& timeline) {
  const size_t opened = std::erase_if(closures_, [&](const Closure& closure) {
    if (timeline.is_settled(*closure.activity)) protect(closure.start, closure.end, PROT_READ | PROT_WRITE);
    return timeline.is_settled(*closure.activity);
  });
  if (opened != 0) close_again();
}

void HostGuard::close_again() const {
  for (const bool is_written : {false, true}) {
    for (const Closure& closure : closures_) {
      if (closure.is_written == is_written) closure.apply();
    }
  }
}

void HostGuard::forget(const Object& object) {
  std::erase_if(closures_, [&](const Closure& closure) {
    if (closure.object == object.address) protect(closure.start, closure.end, PROT_READ | PROT_WRITE);
    return closure.object == object.address;
  });
}

Resumption HostGuard::open_page(uint64_t address) {
  if (mprotect(reinterpret_cast<void*>(page_of(address)), page_size(), PROT_READ | PROT_WRITE) != 0) {
    return Resumption::Refuse;
  }
  steps_left_ = std::max(steps_left_ - 1, 0);
  return steps_left_ != 0 && closures_.size() <= kMaxClosuresToStep ? Resumption::Step : Resumption::Retry;
}

}  // namespace warpwise::check
