#include "check/host_site.h"

#include <execinfo.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "check/file_calls.h"
#include "support/loaded_code.h"

namespace warpwise::check {
namespace {

constexpr size_t kMaxFrames = 80;

HostSite current_stack() {
  HostSite stack(kMaxFrames);
  stack.resize(backtrace(stack.data(), kMaxFrames));
  return stack;
}

const HostSite* intern(HostSite stack) {
  static std::mutex mutex;
  static auto* const sites = new std::set<HostSite>;  // Never destroyed: leaks are reported last of all.
  const std::lock_guard lock(mutex);
  return &*sites->insert(std::move(stack)).first;
}

bool is_public_call(std::string_view symbol) { return symbol.starts_with("cu") || symbol.starts_with("__cuda"); }

}  // namespace

const HostSite* current_host_site() {
  HostSite stack = current_stack();
  // In a program that is built with a sanitizer, backtrace() has a frame of that one's.
  const auto caller = std::ranges::find(stack, __builtin_return_address(0));
  if (caller != stack.end()) stack.erase(stack.begin(), caller);
  return intern(std::move(stack));
}

const HostSite* host_site_at(void* instruction) {
  HostSite stack = current_stack();
  void* const file_call = copying_file_call();
  stack.erase(stack.begin(), std::ranges::find(stack, file_call != nullptr ? file_call : instruction));
  if (stack.empty()) stack.emplace_back();
  // Like a return address, it must lie after the instruction.
  stack.front() = file_call != nullptr ? file_call : static_cast<char*>(instruction) + 1;
  return intern(std::move(stack));
}

records::Event describe(const HostSite& site, records::Event::Action action) {
  records::Event event{.action = action};
  for (void* address : site) {
    const auto code = support::code_at(address);
    if (!code) continue;
    if (!code->is_ours) {
      event.host.push_back({code->file, code->offset});
    } else if (event.host.empty() && is_public_call(code->symbol)) {
      event.operation = code->symbol.substr(code->symbol.find_first_not_of('_'));
    } else if (event.operation.empty()) {
      event.operation = "a library call";
    }
  }
  return event;
}

}  // namespace warpwise::check
