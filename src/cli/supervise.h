// Running a program under a tool, for the verbs that report on it afterwards.
#pragma once

#include "cli/executable.h"
#include "cli/options.h"

namespace warpwise::cli {

struct Outcome {
  int status = 0;  // The program's, or 128 plus the signal that ended it.
  Words records;   // See records/channel.h.
  Executable executable;
};

// Builds or finds the program, and runs it on the virtual GPU as a child, whose runtime starts the tool of that name.
// Signals that would end us go to the child instead, so that there is a report even after Ctrl-C.
Outcome supervise(const char* tool, const ToolOptions& options);

}  // namespace warpwise::cli
