#include "cli/supervise.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "cli/error.h"
#include "cli/program.h"
#include "cli/virtual_gpu.h"
#include "records/channel.h"
#include "support/exit_status.h"
#include "support/temporary.h"

namespace warpwise::cli {
namespace {

// While it lasts, the signals that concern the child wait until they are asked for.
class HeldSignals {
 public:
  HeldSignals() : child_handler_(std::signal(SIGCHLD, SIG_DFL)) {
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) sigaddset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  // What is still pending was meant for the child, and must not end us before the report.
  ~HeldSignals() {
    for (const timespec no_wait{}; sigtimedwait(&held_, nullptr, &no_wait) > 0;) {
    }
    restore();
  }

  void restore() const {
    std::signal(SIGCHLD, child_handler_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  // A terminal sends its signals to the child as well, so only those from other processes are passed on.
  int wait_for(pid_t child) const {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      siginfo_t info{};
      if (sigwaitinfo(&held_, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
        kill(child, info.si_signo);
    }
    return status;
  }

 private:
  sighandler_t child_handler_;
  sigset_t held_{};
  sigset_t before_{};
};

int run_as_child(const Program& program) {
  const HeldSignals signals;
  const pid_t child = fork();
  if (child < 0) fail("cannot start {}: {}.", program.argv[0], std::strerror(errno));
  if (child > 0) return signals.wait_for(child);

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signals.restore();
  try {
    become(program);
  } catch (const std::exception& error) {
    notify(error.what());
  }
  _exit(support::kExitCannotRun);
}

}  // namespace

Outcome supervise(const char* tool, const ToolOptions& options) {
  Program program = prepare_program(options.program, choose_model(options.gpu.model).architecture());
  require_replaceable_runtime(program);
  enter_virtual_gpu(options.gpu);
  const support::TemporaryFolder folder;
  std::string patterns;
  for (const std::string& pattern : options.kernels) patterns += pattern + '\n';
  setenv(records::kToolVariable, tool, 1);
  setenv(records::kFolderVariable, folder.path().c_str(), 1);
  setenv(records::kKernelsVariable, patterns.c_str(), 1);

  const int status = run_as_child(program);
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal != 0) notify(fmt::format("{} was ended by signal {} ({}).", program.argv[0], signal, strsignal(signal)));
  return {signal != 0 ? support::kExitBySignal + signal : WEXITSTATUS(status), records::read_lines(folder.path()),
          std::move(program.executable)};
}

}  // namespace warpwise::cli
